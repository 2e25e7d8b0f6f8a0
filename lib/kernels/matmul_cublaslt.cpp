// cuBLASLt is column-major, so it sees each of our matrices transposed, and computes c' = b' a'.

#include <cublasLt.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>

#include "lib/kernels/elementwise.hpp"
#include "lib/kernels/matmul.hpp"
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

  bool is_supported() const { return algorithms_ > 0; }

  void run(cublasLtHandle_t handle, Stream stream, const Product& product, const void* bias,
           void* workspace) {
    if (!is_supported()) {
      throw Error("cuBLASLt has no algorithm for a product with {} rows and {} columns",
                  product.c.rows, product.c.columns);
    }
    if (bias) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
    const float alpha = 1, beta = product.c.accumulate ? 1 : 0;
    check_cublas(cublasLtMatmul(handle, &operation_, &alpha, product.b.data, &b_, product.a.data,
                                &a_, &beta, product.c.data, &c_, product.c.data, &c_, &chosen_.algo,
                                workspace, workspace_bytes,
                                static_cast<cudaStream_t>(stream.handle)));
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
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        handle, &operation_, &b_, &a_, &c_, &c_, &wishes, 1, &chosen_, &algorithms_);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED) {
      algorithms_ = 0;
    } else {
      check_cublas(status);
    }
  }

  cublasLtMatmulDescOpaque_t operation_{};
  cublasLtMatrixLayoutOpaque_t a_{}, b_{}, c_{};
  cublasLtMatmulHeuristicResult_t chosen_{};
  int algorithms_ = 0;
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

  LtPlan& plan(const Product& product, const void* bias) {
    return plans.try_emplace(plan_key(product, bias), handle, product, bias).first->second;
  }

  static Matrix bias_rows(const Product& product, std::int64_t rows) {
    return {const_cast<float*>(product.bias), rows, product.c.columns, 0};
  }

  /// An epilogue takes its bias in the precision of c.
  const void* epilogue_bias(Stream stream, const Product& product) {
    if (!product.bias || product.c.precision == Precision::fp32) return product.bias;
    const int columns = product.c.columns;
    rounded_bias.reset(columns);
    assign(stream, {{rounded_bias.data(), 1, columns, columns, Precision::bf16}},
           bias_rows(product, 1));
    return rounded_bias.data();
  }

  /// Not every shape and alignment has an algorithm with an epilogue.
  void run_unfused(Stream stream, const Product& product) {
    Product plain{product.a, product.b, product.c};
    if (product.bias) {
      assign(stream, product.c, bias_rows(product, product.c.rows));
      plain.c.accumulate = true;
    }
    plan(plain, nullptr).run(handle, stream, plain, nullptr, workspace.data());
    if (product.relu) activate(stream, Activation::relu, product.c, product.c);
  }

  cublasLtHandle_t handle = nullptr;
  std::map<decltype(plan_key({}, nullptr)), LtPlan> plans;
  DeviceBuffer<std::byte> workspace{workspace_bytes};
  DeviceBuffer<Bf16> rounded_bias;
};

Multiplier::Multiplier() : state_(std::make_unique<State>()) {}
Multiplier::~Multiplier() = default;

void Multiplier::multiply(Stream stream, const Product& product) {
  const void* bias = state_->epilogue_bias(stream, product);
  if (LtPlan& fused = state_->plan(product, bias); fused.is_supported()) {
    fused.run(state_->handle, stream, product, bias, state_->workspace.data());
  } else {
    state_->run_unfused(stream, product);
  }
}

bool has_native_bf16() { return true; }  // the build needs compute capability 8.0

std::pair<std::string, std::string> matmul_library_version() {
  return {"cublaslt", dotted_version(static_cast<int>(cublasLtGetVersion()))};
}

}  // namespace sparsedist
