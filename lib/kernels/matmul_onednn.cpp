#include <array>
#include <map>
#include <oneapi/dnnl/dnnl.hpp>

#include "lib/kernels/cpu/pair_product.hpp"
#include "lib/kernels/elementwise.hpp"
#include "lib/kernels/kernel_set.hpp"
#include "lib/kernels/matmul.hpp"
#include "lib/kernels/runtime.hpp"
#include "mpi/buffer.hpp"

namespace sparsedist {
namespace {

using dnnl::memory;

memory::desc layout_of(const Matrix& matrix, bool is_transposed = false) {
  const auto type =
      matrix.precision == Precision::fp32 ? memory::data_type::f32 : memory::data_type::bf16;
  if (is_transposed) return {{matrix.columns, matrix.rows}, type, memory::dims{1, matrix.stride}};
  return {{matrix.rows, matrix.columns}, type, memory::dims{matrix.stride, 1}};
}

/// One shape's primitive and the memory objects that it is called with.
class ProductPlan {
 public:
  ProductPlan(const dnnl::engine& engine, const Product& product) {
    const int columns = product.c.columns;
    const auto a = layout_of(product.a, product.a.transposed);
    const auto b = layout_of(product.b, product.b.transposed);
    const auto c = layout_of(product.c);
    const auto bias = product.bias ? layout_of({nullptr, 1, columns, columns}) : memory::desc();

    dnnl::post_ops epilogue;
    if (product.c.accumulate) epilogue.append_sum(1.F);
    dnnl::primitive_attr attributes;
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
#if DNNL_VERSION_MAJOR >= 3
    if (product.relu) epilogue.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
    attributes.set_post_ops(epilogue);
    const dnnl::matmul::primitive_desc description(engine, a, b, bias, c, attributes);
#else
    if (product.relu) epilogue.append_eltwise(1, dnnl::algorithm::eltwise_relu, 0, 0);
    attributes.set_post_ops(epilogue);
    const dnnl::matmul::primitive_desc description({a, b, bias, c}, attributes, engine);
#endif
    primitive_ = dnnl::matmul(description);
    scratch_bytes_ = description.scratchpad_desc().get_size();

    const std::array layouts{a, b, bias, c, description.scratchpad_desc()};
    for (int i = 0; i < count; ++i) memories_[i] = memory(layouts[i], engine, DNNL_MEMORY_NONE);
  }

  void run(const dnnl::stream& stream, const Product& product, DeviceBuffer<std::byte>& scratch) {
    scratch.reset(scratch_bytes_);
    const std::array<void*, count> data{product.a.data, product.b.data,
                                        const_cast<float*>(product.bias), product.c.data,
                                        scratch.data()};
    // Through the C interface, since the C++ one allocates a vector on every call.
    std::array<dnnl_exec_arg_t, count> arguments{};
    int used = 0;
    for (int i = 0; i < count; ++i) {
      if (!data[i] || (roles[i] == DNNL_ARG_SCRATCHPAD && scratch_bytes_ == 0)) continue;
      memories_[i].set_data_handle(data[i]);
      arguments[used++] = {roles[i], memories_[i].get()};
    }
    dnnl::error::wrap_c_api(
        dnnl_primitive_execute(primitive_.get(), stream.get(), used, arguments.data()),
        "oneDNN could not run a matrix product");
  }

 private:
  static constexpr int count = 5;
  static constexpr std::array<int, count> roles{DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS,
                                                DNNL_ARG_DST, DNNL_ARG_SCRATCHPAD};
  dnnl::matmul primitive_;
  std::array<memory, count> memories_;
  std::int64_t scratch_bytes_ = 0;
};

auto shape_of(const Product& p) {
  const auto id = [](Precision precision) { return static_cast<int>(precision); };
  return std::array<std::int64_t, 14>{
      p.a.rows,       p.a.columns,       p.a.stride,        p.a.transposed,   p.b.stride,
      p.b.transposed, p.c.rows,          p.c.columns,       p.c.stride,       p.c.accumulate,
      p.relu,         p.bias != nullptr, id(p.a.precision), id(p.c.precision)};
}

Matrix fp32_like(const Matrix& matrix, DeviceBuffer<float>& buffer) {
  buffer.reset(matrix.rows * matrix.columns);
  return {buffer.data(), matrix.rows, matrix.columns, matrix.columns};
}

bool onednn_uses(unsigned instructions) {
  static const unsigned used = dnnl_get_effective_cpu_isa();
  return (used & instructions) == instructions;
}

}  // namespace

struct Multiplier::State {
  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};
  std::map<decltype(shape_of({})), ProductPlan> plans;
  DeviceBuffer<std::byte> scratch;
  DeviceBuffer<float> wide_a, wide_b, wide_c;

  void run(const Product& product) {
    plans.try_emplace(shape_of(product), engine, product)
        .first->second.run(stream, product, scratch);
  }

  /// The same numbers as bf16 instructions give: exact products of rounded operands, summed in
  /// fp32.
  void run_widened(Stream lane, const Product& narrow) {
    Product wide = narrow;
    wide.a = {fp32_like(narrow.a, wide_a), narrow.a.transposed};
    wide.b = {fp32_like(narrow.b, wide_b), narrow.b.transposed};
    wide.c = {fp32_like(narrow.c, wide_c)};
    assign(lane, {wide.a}, narrow.a);
    assign(lane, {wide.b}, narrow.b);
    run(wide);
    assign(lane, narrow.c, wide.c);
  }
};

Multiplier::Multiplier() : state_(std::make_unique<State>()) {}
Multiplier::~Multiplier() = default;

void Multiplier::multiply(Stream stream, const Product& product) {
  const bool is_bf16 = product.a.precision == Precision::bf16;
  if (is_bf16 && !has_native_bf16()) return state_->run_widened(stream, product);
#ifdef __x86_64__
  if (is_bf16 && kernel_set() == KernelSet::avx512_bf16 &&
      !onednn_uses(dnnl_cpu_isa_avx512_core_amx))
    return cpu::multiply_pairs(product, state_->scratch);
#endif
  state_->run(product);
}

bool has_native_bf16() { return onednn_uses(dnnl_cpu_isa_avx512_core_bf16); }

std::pair<std::string, std::string> matmul_library_version() {
  const auto* version = dnnl_version();
  return {"onednn", dotted_version(version->major * 10000 + version->minor * 100 + version->patch)};
}

}  // namespace sparsedist
