#include "lib/kernels/elementwise.hpp"

#include "lib/kernels/launch.hpp"

namespace sparsedist {
namespace kernels {

template <class T>
void fill(Stream stream, const Matrix& out, float value) {
  const Cells<T> cells(out);
  for_each_cell(
      stream, "fill", out.rows, out.columns,
      KOKKOS_LAMBDA(std::int64_t r, int c) { cells(r, c) = value; });
}

template <class To, class From>
void assign(Stream stream, const Target& out, Cells<From> x) {
  store<To>(
      stream, "assign", out, KOKKOS_LAMBDA(std::int64_t r, int c)->float { return x(r, c); });
}

template <class T>
void multiply(Stream stream, const Target& out, Cells<T> a, Cells<T> b) {
  store<T>(
      stream, "multiply", out, KOKKOS_LAMBDA(std::int64_t r, int c) { return a(r, c) * b(r, c); });
}

template <class T>
void multiply_add(Stream stream, const Matrix& out, Cells<T> a, Cells<T> b, Cells<T> addend) {
  const Cells<T> cells(out);
  for_each_cell(
      stream, "multiply_add", out.rows, out.columns,
      KOKKOS_LAMBDA(std::int64_t r, int c) { cells(r, c) = a(r, c) * b(r, c) + addend(r, c); });
}

template <class T>
void activate(Stream stream, Activation activation, const Matrix& out, Cells<T> x) {
  const Cells<T> y(out);
  for_each_cell(
      stream, "activate", out.rows, out.columns, KOKKOS_LAMBDA(std::int64_t r, int c) {
        float value = x(r, c);
        if (activation == Activation::relu) value = value < 0 ? 0 : value;
        if (activation == Activation::sigmoid) value = 1 / (1 + expf(-value));
        if (activation == Activation::tanh) value = tanhf(value);
        y(r, c) = value;
      });
}

template <class T>
void activate_backward(Stream stream, Activation activation, const Target& dx, Cells<T> dy,
                       Cells<T> y) {
  store<T>(
      stream, "activate_backward", dx, KOKKOS_LAMBDA(std::int64_t r, int c) {
        const float value = y(r, c);
        float slope = 1;
        if (activation == Activation::relu) slope = value > 0 ? 1 : 0;
        if (activation == Activation::sigmoid) slope = value * (1 - value);
        if (activation == Activation::tanh) slope = 1 - value * value;
        return slope * dy(r, c);
      });
}

template <class T>
void drop_out(Stream stream, const Target& out, Cells<T> x, float rate, Random random,
              const std::int64_t* row_numbers) {
  const float scale = 1 / (1 - rate);
  store<T>(
      stream, "drop_out", out, KOKKOS_LAMBDA(std::int64_t r, int c) {
        return (random.at(row_numbers[r]).uniform(c) < rate ? 0 : scale) * x(r, c);
      });
}

}  // namespace kernels

void fill(Stream stream, const Matrix& out, float value) {
  with_element(out.precision, [&]<class T>(T) { kernels::fill<T>(stream, out, value); });
}

void assign(Stream stream, const Target& out, const Matrix& x) {
  with_element(out.precision, [&]<class To>(To) {
    with_element(x.precision,
                 [&]<class From>(From) { kernels::assign<To>(stream, out, Cells<From>(x)); });
  });
}

void multiply(Stream stream, const Target& out, const Matrix& a, const Matrix& b) {
  with_element(out.precision,
               [&]<class T>(T) { kernels::multiply(stream, out, Cells<T>(a), Cells<T>(b)); });
}

void multiply_add(Stream stream, const Matrix& out, const Matrix& a, const Matrix& b,
                  const Matrix& c) {
  with_element(out.precision, [&]<class T>(T) {
    kernels::multiply_add(stream, out, Cells<T>(a), Cells<T>(b), Cells<T>(c));
  });
}

void activate(Stream stream, Activation activation, const Matrix& y, const Matrix& x) {
  with_element(y.precision,
               [&]<class T>(T) { kernels::activate(stream, activation, y, Cells<T>(x)); });
}

void activate_backward(Stream stream, Activation activation, const Target& dx, const Matrix& dy,
                       const Matrix& y) {
  with_element(dx.precision, [&]<class T>(T) {
    kernels::activate_backward(stream, activation, dx, Cells<T>(dy), Cells<T>(y));
  });
}

void drop_out(Stream stream, const Target& out, const Matrix& x, float rate, Random random,
              const std::int64_t* row_numbers) {
  with_element(out.precision, [&]<class T>(T) {
    kernels::drop_out(stream, out, Cells<T>(x), rate, random, row_numbers);
  });
}

}  // namespace sparsedist
