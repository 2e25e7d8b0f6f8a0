#include "tests/doubles/cublaslt_double.hpp"

#include <cublasLt.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <new>
#include <vector>

#include "lib/kernels/element.hpp"
#include "tests/doubles/device_memory.hpp"

struct cublasLtContext {};

namespace sparsedist::doubles {
namespace {

void require(bool is_met, const char* rule) {
  if (!is_met) violate(std::string("cuBLASLt: ") + rule);
}

// What lies within the header's opaque structs:

struct Layout {
  cudaDataType type;
  std::int64_t rows, columns, leading;

  std::int64_t element_bytes() const { return type == CUDA_R_32F ? 4 : 2; }
  std::int64_t bytes() const { return ((columns - 1) * leading + rows) * element_bytes(); }
  float get(const void* data, std::int64_t r, std::int64_t c) const {
    const std::int64_t i = c * leading + r;
    return type == CUDA_R_32F ? static_cast<const float*>(data)[i]
                              : float{static_cast<const Bf16*>(data)[i]};
  }
  void set(void* data, std::int64_t r, std::int64_t c, float value) const {
    if (type == CUDA_R_32F) static_cast<float*>(data)[c * leading + r] = value;
    if (type == CUDA_R_16BF) static_cast<Bf16*>(data)[c * leading + r] = value;
  }
};

struct Description {
  cublasComputeType_t compute;
  std::int32_t transposes_a = CUBLAS_OP_N, transposes_b = CUBLAS_OP_N;
  std::uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;
};

struct Preference {
  std::uint64_t workspace_bytes = 0;
  std::array<std::uint32_t, 4> alignments{256, 256, 256, 256};  ///< of A, B, C and D
  std::uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_MASK;
};

/// It needs all that the preference allowed it.
struct Algorithm {
  Preference needs;
  std::uint64_t bias_alignment;
};

template <class T, class Opaque>
T& inside(Opaque* opaque) {
  static_assert(sizeof(T) <= sizeof(Opaque));
  return *reinterpret_cast<T*>(opaque);
}

template <class T>
cublasStatus_t set(T& attribute, const void* value, std::size_t bytes) {
  require(bytes == sizeof(T), "an attribute has the wrong size");
  std::memcpy(&attribute, value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

std::uint64_t alignment_of(const void* data, std::int64_t stride_bytes = 0) {
  const std::uint64_t bits = reinterpret_cast<std::uintptr_t>(data) | stride_bytes | 256;
  return bits & -bits;
}

/// D = op(A) op(B), of m x n, summed over k.
struct Problem {
  Description description;
  Layout a, b, c, d;
  bool flips_a = description.transposes_a == CUBLAS_OP_T;
  bool flips_b = description.transposes_b == CUBLAS_OP_T;
  std::int64_t m = d.rows, n = d.columns, k = flips_a ? a.rows : a.columns;

  bool has_bias() const { return description.epilogue & CUBLASLT_EPILOGUE_BIAS; }
  bool has_relu() const { return description.epilogue & CUBLASLT_EPILOGUE_RELU; }
  bool has_epilogue() const { return has_bias() || has_relu(); }

  void check() const {
    require((flips_a ? a.columns : a.rows) == m && (flips_b ? b.columns : b.rows) == k &&
                (flips_b ? b.rows : b.columns) == n && c.rows == m && c.columns == n,
            "the shapes do not match");
    require(a.type == b.type && c.type == d.type && (c.type == a.type || c.type == CUDA_R_32F),
            "no product has these types");
    require(description.compute == CUBLAS_COMPUTE_32F ||
                (description.compute == CUBLAS_COMPUTE_32F_FAST_TF32 && a.type == CUDA_R_32F),
            "the compute type does not suit the operands");
    require(has_bias() == (description.bias != nullptr), "a bias and its epilogue go together");
  }

  void multiply(float alpha, const void* left, const void* right, float beta, const void* in,
                void* out) const {
    std::vector<float> columns_of_a(m * k), sums(m);
    for (std::int64_t i = 0; i < m * k; ++i)
      columns_of_a[i] = flips_a ? a.get(left, i / m, i % m) : a.get(left, i % m, i / m);
    for (std::int64_t j = 0; j < n; ++j) {
      std::ranges::fill(sums, 0);
      for (std::int64_t p = 0; p < k; ++p) {
        const float factor = flips_b ? b.get(right, j, p) : b.get(right, p, j);
        for (std::int64_t i = 0; i < m; ++i) sums[i] += columns_of_a[p * m + i] * factor;
      }
      for (std::int64_t i = 0; i < m; ++i) {
        float value = alpha * sums[i] + (beta == 0 ? 0 : beta * c.get(in, i, j));
        if (has_bias()) value += d.get(description.bias, i, 0);  // in D's type, one for each row
        d.set(out, i, j, has_relu() ? std::max(0.F, value) : value);
      }
    }
  }
};

Problem problem_of(cublasLtMatmulDesc_t description, cublasLtMatrixLayout_t a,
                   cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d) {
  const Problem problem{inside<Description>(description), inside<Layout>(a), inside<Layout>(b),
                        inside<Layout>(c), inside<Layout>(d)};
  problem.check();
  return problem;
}

}  // namespace
}  // namespace sparsedist::doubles

using namespace sparsedist::doubles;

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  static cublasLtContext context;
  *handle = &context;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t) { return CUBLAS_STATUS_SUCCESS; }
size_t cublasLtGetVersion() { return CUBLAS_VERSION; }
const char* cublasLtGetStatusString(cublasStatus_t) { return "refused by the test double"; }

cublasStatus_t cublasLtMatrixLayoutInit_internal(cublasLtMatrixLayout_t layout, size_t,
                                                 cudaDataType type, uint64_t rows, uint64_t columns,
                                                 int64_t leading) {
  require(type == CUDA_R_32F || type == CUDA_R_16BF, "only fp32 and bf16 are modelled");
  require(rows > 0 && columns > 0, "a matrix is empty");
  require(leading >= static_cast<std::int64_t>(rows), "a matrix's columns overlap");
  new (layout)
      Layout{type, static_cast<std::int64_t>(rows), static_cast<std::int64_t>(columns), leading};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescInit_internal(cublasLtMatmulDesc_t description, size_t,
                                               cublasComputeType_t compute, cudaDataType_t scale) {
  require(scale == CUDA_R_32F, "alpha and beta are floats");
  new (description) Description{compute};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t description,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, size_t bytes) {
  auto& to = inside<Description>(description);
  if (attribute == CUBLASLT_MATMUL_DESC_TRANSA) return set(to.transposes_a, value, bytes);
  if (attribute == CUBLASLT_MATMUL_DESC_TRANSB) return set(to.transposes_b, value, bytes);
  if (attribute == CUBLASLT_MATMUL_DESC_EPILOGUE) return set(to.epilogue, value, bytes);
  require(attribute == CUBLASLT_MATMUL_DESC_BIAS_POINTER, "that attribute is not modelled");
  return set(to.bias, value, bytes);
}

cublasStatus_t cublasLtMatmulPreferenceInit_internal(cublasLtMatmulPreference_t preference,
                                                     size_t) {
  new (preference) Preference;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void* value, size_t bytes) {
  auto& to = inside<Preference>(preference);
  if (attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)
    return set(to.workspace_bytes, value, bytes);
  if (attribute == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK)
    return set(to.reductions, value, bytes);
  return set(to.alignments.at(attribute - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES), value,
             bytes);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle,
                                              cublasLtMatmulDesc_t description,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[],
                                              int* found) {
  require(handle && wanted > 0, "the heuristic needs a handle and room for a result");
  const Problem problem = problem_of(description, a, b, c, d);
  if (problem.has_bias() && (problem.m == 1 || problem.k == 1)) return CUBLAS_STATUS_INVALID_VALUE;
  if (cublaslt_refuses == "everything") return CUBLAS_STATUS_NOT_SUPPORTED;
  if (cublaslt_refuses == "epilogues" && problem.has_epilogue()) {
    *found = 0;  // the library has three ways to say no
    return problem.has_relu() ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
  }
  const Preference& allowed = inside<Preference>(preference);
  results[0] = {.workspaceSize = allowed.workspace_bytes, .state = CUBLAS_STATUS_SUCCESS};
  inside<Algorithm>(&results[0].algo) = {allowed, alignment_of(problem.description.bias)};
  *found = 1;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t description, const void* alpha,
                              const void* a, cublasLtMatrixLayout_t a_layout, const void* b,
                              cublasLtMatrixLayout_t b_layout, const void* beta, const void* c,
                              cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
  const Problem problem = problem_of(description, a_layout, b_layout, c_layout, d_layout);
  const auto& [needs, bias_alignment] = inside<const Algorithm>(algorithm);
  if (cublaslt_refuses == "late" && problem.has_epilogue()) return CUBLAS_STATUS_NOT_SUPPORTED;

  const std::array<const void*, 4> data{a, b, c, d};
  const std::array layouts{problem.a, problem.b, problem.c, problem.d};
  std::uint64_t least = 256;
  for (int i = 0; i < 4; ++i) {
    const std::uint64_t alignment =
        alignment_of(data[i], layouts[i].leading * layouts[i].element_bytes());
    require(device_contents(data[i], layouts[i].bytes()), "a matrix is not within device memory");
    require(alignment >= needs.alignments[i], "a matrix is less aligned than was promised");
    least = std::min(least, alignment);
  }
  if (const void* bias = problem.description.bias) {
    require(device_contents(bias, problem.m * problem.d.element_bytes()),
            "the bias is not within device memory");
    require(alignment_of(bias) >= bias_alignment, "the bias is less aligned than the heuristic's");
  }
  require(workspace_bytes >= needs.workspace_bytes && device_contents(workspace, workspace_bytes) &&
              alignment_of(workspace) == 256,
          "the workspace is too small, misaligned or not on the device");
  require(!(needs.reductions &
            (CUBLASLT_REDUCTION_SCHEME_INPLACE | CUBLASLT_REDUCTION_SCHEME_OUTPUT_TYPE)),
          "a split sum may be rounded in parts");

  ++(problem.has_epilogue() ? products.fused : products.plain);
  products.misaligned += least < 16;
  launch(stream,
         [=, scale = *static_cast<const float*>(alpha), kept = *static_cast<const float*>(beta)] {
           problem.multiply(scale, a, b, kept, c, d);
         });
  return CUBLAS_STATUS_SUCCESS;
}
