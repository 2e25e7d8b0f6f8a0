// cuBLASLt is column-major, so it sees each of our matrices transposed, and computes c' = b' a'.

#include <cublasLt.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <map>

#include "lib/kernels/elementwise.hpp"
#include "lib/kernels/matmul_portable.hpp"
#include "lib/kernels/runtime.hpp"
#include "mpi/buffer.hpp"
#include "mpi/environment.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

constexpr std::size_t workspace_bytes = std::size_t{32} << 20;  // NVIDIA's advice for Hopper

void check_cublas(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw Error("cuBLASLt: {}", cublasLtGetStatusString(status));
}

/// Whether the library declines a product that is valid. Its documentation reserves the second
/// status for bad arguments, but it gives that for some shapes with a bias too.
bool is_refusal(cublasStatus_t status) {
  return status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_INVALID_VALUE;
}

/// TF32 keeps 10 bits of each operand's mantissa, so it must be asked for.
cublasComputeType_t fp32_compute_type() {
  return environment_switch("SPARSEDIST_TF32") ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

/// Of every row's address, in bytes. A slice of a wider matrix may have little.
std::uint32_t alignment_of(const void* data, std::int64_t stride_bytes = 0) {
  return 1U << std::countr_zero(reinterpret_cast<std::uintptr_t>(data) | stride_bytes | 256);
}

std::uint32_t alignment_of(const Matrix& matrix) {
  return alignment_of(matrix.data, matrix.stride * element_bytes(matrix.precision));
}

/// The descriptors of one shape and alignment, and the algorithm chosen for them, if there is one.
class LtPlan {
 public:
  /// `bias` stands in for the product's, and has the precision of c.
  LtPlan(cublasLtHandle_t handle, const Product& product, const void* bias) {
    const bool is_fp32 = product.a.precision == Precision::fp32;
    check_cublas(cublasLtMatmulDescInit(
        &operation_, is_fp32 ? fp32_compute_type() : CUBLAS_COMPUTE_32F, CUDA_R_32F));
    set(CUBLASLT_MATMUL_DESC_TRANSA, product.b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_TRANSB, product.a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    if (bias) {
      set(CUBLASLT_MATMUL_DESC_EPILOGUE,
          product.relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS);
      set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
    } else if (product.relu) {
      set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_RELU);
    }
    describe(a_, product.a);
    describe(b_, product.b);
    describe(c_, product.c);
    choose_algorithm(handle, product);
  }

  /// False, with nothing launched, if the library refuses.
  bool try_run(cublasLtHandle_t handle, Stream stream, const Product& product, const void* bias,
               void* workspace) {
    if (!has_algorithm_) return false;
    if (bias) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
    const float alpha = 1, beta = product.c.accumulate ? 1 : 0;
    const cublasStatus_t status =
        cublasLtMatmul(handle, &operation_, &alpha, product.b.data, &b_, product.a.data, &a_, &beta,
                       product.c.data, &c_, product.c.data, &c_, &chosen_.algo, workspace,
                       workspace_bytes, static_cast<cudaStream_t>(stream.handle));
    has_algorithm_ = !is_refusal(status);  // it may refuse what its own heuristic chose
    if (has_algorithm_) check_cublas(status);
    return has_algorithm_;
  }

 private:
  template <class T>
  void set(cublasLtMatmulDescAttributes_t attribute, T value) {
    check_cublas(cublasLtMatmulDescSetAttribute(&operation_, attribute, &value, sizeof value));
  }

  static void describe(cublasLtMatrixLayoutOpaque_t& layout, const Matrix& matrix) {
    const cudaDataType type = matrix.precision == Precision::fp32 ? CUDA_R_32F : CUDA_R_16BF;
    check_cublas(
        cublasLtMatrixLayoutInit(&layout, type, matrix.columns, matrix.rows, matrix.stride));
  }

  void choose_algorithm(cublasLtHandle_t handle, const Product& product) {
    cublasLtMatmulPreferenceOpaque_t wishes{};
    check_cublas(cublasLtMatmulPreferenceInit(&wishes));
    const auto wish = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      check_cublas(cublasLtMatmulPreferenceSetAttribute(&wishes, attribute, &value, sizeof value));
    };
    wish(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{workspace_bytes});
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(product.b));
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(product.a));
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(product.c));
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(product.c));
    // The other ways to split a sum round its parts to the precision of c.
    wish(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
         std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    // Choosing by timing would change the bits from one run to the next.
    int found = 0;
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(handle, &operation_, &b_, &a_, &c_,
                                                                 &c_, &wishes, 1, &chosen_, &found);
    if (is_refusal(status)) return;
    check_cublas(status);
    has_algorithm_ = found > 0 && chosen_.state == CUBLAS_STATUS_SUCCESS;
  }

  cublasLtMatmulDescOpaque_t operation_{};
  cublasLtMatrixLayoutOpaque_t a_{}, b_{}, c_{};
  cublasLtMatmulHeuristicResult_t chosen_{};
  bool has_algorithm_ = false;
};

auto plan_key(const Product& p, const void* bias) {
  const auto id = [](Precision precision) { return static_cast<int>(precision); };
  return std::array<std::int64_t, 16>{p.a.rows,
                                      p.a.columns,
                                      p.a.stride,
                                      p.a.transposed,
                                      p.b.stride,
                                      p.b.transposed,
                                      p.c.rows,
                                      p.c.columns,
                                      p.c.stride,
                                      p.relu,
                                      bias ? alignment_of(bias) : 0,
                                      id(p.a.precision),
                                      id(p.c.precision),
                                      alignment_of(p.a),
                                      alignment_of(p.b),
                                      alignment_of(p.c)};
}

}  // namespace

struct Multiplier::State {
  State() { check_cublas(cublasLtCreate(&handle)); }
  ~State() {
    // It waits for the device, where an exchange with a failed rank may never end.
    if (std::uncaught_exceptions() == 0) cublasLtDestroy(handle);
  }

  bool try_run(Stream stream, const Product& product) {
    // An epilogue takes its bias in the precision of c.
    const void* bias = product.bias;
    if (bias && product.c.precision == Precision::bf16) bias = product.rounded_bias;
    LtPlan& plan = plans.try_emplace(plan_key(product, bias), handle, product, bias).first->second;
    return plan.try_run(handle, stream, product, bias, workspace.data());
  }

  /// Not every shape and alignment has an algorithm with an epilogue.
  void run_unfused(Stream stream, const Product& product) {
    Product plain{product.a, product.b, product.c};
    if (product.bias) {
      assign(stream, product.c,
             {const_cast<float*>(product.bias), product.c.rows, product.c.columns, 0});
      plain.c.accumulate = true;
    }
    if (!try_run(stream, plain)) run_without_library(stream, plain);
    if (product.relu) activate(stream, Activation::relu, product.c, product.c);
  }

  void run_without_library(Stream stream, const Product& product) {
    static bool has_warned = false;
    if (!std::exchange(has_warned, true)) {
      fmt::print(
          stderr,
          "warning: cuBLASLt refuses a product of {} x {} x {}, so a slow kernel stands in\n",
          product.c.rows, product.c.columns, product.depth());
    }
    multiply_portably(stream, product, scratch);
  }

  cublasLtHandle_t handle = nullptr;
  std::map<decltype(plan_key({}, nullptr)), LtPlan> plans;
  DeviceBuffer<std::byte> workspace{workspace_bytes};
  Scratch scratch;
};

Multiplier::Multiplier() : state_(std::make_unique<State>()) {}
Multiplier::~Multiplier() = default;

void Multiplier::multiply(Stream stream, const Product& product) {
  // The library often refuses these, and has nothing to gain on them.
  if (product.c.rows == 1 || product.c.columns == 1 || product.depth() == 1) {
    multiply_portably(stream, product, state_->scratch);
  } else if (!state_->try_run(stream, product)) {
    state_->run_unfused(stream, product);
  }
}

bool has_native_bf16() { return true; }  // the build needs compute capability 8.0

std::pair<std::string, std::string> matmul_library_version() {
  return {"cublaslt", dotted_version(static_cast<int>(cublasLtGetVersion()))};
}

}  // namespace sparsedist
