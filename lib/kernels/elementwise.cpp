#include "lib/kernels/elementwise.hpp"

#include "lib/kernels/exponential.hpp"
#include "lib/kernels/launch.hpp"

namespace sparsedist {
namespace kernels {

template <class E>
void fill(Stream stream, const Matrix& out, float value) {
  const Cells<E> cells(out);
  for_each_cell(
      stream, "fill", out.rows, out.columns / numbers_in<E>,
      KOKKOS_LAMBDA(std::int64_t r, int c) { cells(r, c) = value; });
}

template <class To, class From>
void assign(Stream stream, const Target& out, Cells<From> x) {
  store<To>(
      stream, "assign", out, KOKKOS_LAMBDA(std::int64_t r, int c)->Wide<From> { return x(r, c); });
}

template <class To>
void scale(Stream stream, const Target& out, Matrix x, float factor) {
  store<To>(
      stream, "scale", out,
      KOKKOS_LAMBDA(std::int64_t r, int c) { return factor * number_at(x, r, c); });
}

template <class E>
void multiply(Stream stream, const Target& out, Cells<E> a, Cells<E> b) {
  store<E>(
      stream, "multiply", out, KOKKOS_LAMBDA(std::int64_t r, int c) { return a(r, c) * b(r, c); });
}

template <class E>
void multiply_add(Stream stream, const Matrix& out, Cells<E> a, Cells<E> b, Cells<E> addend) {
  const Cells<E> cells(out);
  for_each_cell(
      stream, "multiply_add", out.rows, out.columns / numbers_in<E>,
      KOKKOS_LAMBDA(std::int64_t r, int c) { cells(r, c) = a(r, c) * b(r, c) + addend(r, c); });
}

template <class E>
void activate(Stream stream, Activation activation, const Matrix& out, Cells<E> x) {
  const Cells<E> y(out);
  for_each_cell(
      stream, "activate", out.rows, out.columns / numbers_in<E>,
      KOKKOS_LAMBDA(std::int64_t r, int c) {
        const auto function = [&](float value) {
          if (activation == Activation::relu) value = value < 0 ? 0 : value;
          if (activation == Activation::sigmoid) value = 1 / (1 + expf(-value));
          if (activation == Activation::tanh) value = tanhf(value);
          return value;
        };
        y(r, c) = numberwise(function, x(r, c));
      });
}

template <class E>
void activate_backward(Stream stream, Activation activation, const Target& dx, Cells<E> dy,
                       Cells<E> y) {
  store<E>(
      stream, "activate_backward", dx, KOKKOS_LAMBDA(std::int64_t r, int c) {
        const auto slope_at = [&](float value) {
          float slope = 1;
          if (activation == Activation::relu) slope = value > 0 ? 1 : 0;
          if (activation == Activation::sigmoid) slope = value * (1 - value);
          if (activation == Activation::tanh) slope = 1 - value * value;
          return slope;
        };
        return numberwise(slope_at, y(r, c)) * dy(r, c);
      });
}

template <class E>
void silu(Stream stream, const Matrix& out, Cells<E> x) {
  const Cells<E> y(out);
  for_each_cell(
      stream, "silu", out.rows, out.columns / numbers_in<E>, KOKKOS_LAMBDA(std::int64_t r, int c) {
        y(r, c) = numberwise([](float value) { return value * logistic(value); }, x(r, c));
      });
}

template <class E>
void silu_backward(Stream stream, const Target& dx, Cells<E> dy, Cells<E> x) {
  store<E>(
      stream, "silu_backward", dx, KOKKOS_LAMBDA(std::int64_t r, int c) {
        const auto slope_at = [](float value) {
          const float gate = logistic(value);
          return gate * (1 + value * (1 - gate));
        };
        return numberwise(slope_at, x(r, c)) * dy(r, c);
      });
}

template <class E>
void drop_out(Stream stream, const Target& out, Cells<E> x, DropoutMask mask) {
  const float scale = 1 / (1 - mask.rate);
  store<E>(
      stream, "drop_out", out, KOKKOS_LAMBDA(std::int64_t r, int c) {
        const Random random = mask.random.at(*mask.step).at(mask.row_numbers[r]);
        const auto factor = [&](int i) {
          return random.uniform(c * numbers_in<E> + i) < mask.rate ? 0 : scale;
        };
        return generate<E>(factor) * x(r, c);
      });
}

}  // namespace kernels

void fill(Stream stream, const Matrix& out, float value) {
  with_cell(out.precision, RowShapes(out),
            [&]<class E>(E) { kernels::fill<E>(stream, out, value); });
}

void assign(Stream stream, const Target& out, const Matrix& x) {
  with_element(out.precision, [&]<class To>(To) {
    with_element(x.precision, [&]<class From>(From) {
      with_packs_of<std::max(pack_size<To>, pack_size<From>)>(
          RowShapes(out, x), [&]<int N>(PackSize<N>) {
            kernels::assign<Packed<To, N>>(stream, out, Cells<Packed<From, N>>(x));
          });
    });
  });
}

void scale(Stream stream, const Target& out, const Matrix& x, float factor) {
  with_element(out.precision, [&]<class To>(To) { kernels::scale<To>(stream, out, x, factor); });
}

void multiply(Stream stream, const Target& out, const Matrix& a, const Matrix& b) {
  with_cell(out.precision, RowShapes(out, a, b),
            [&]<class E>(E) { kernels::multiply(stream, out, Cells<E>(a), Cells<E>(b)); });
}

void multiply_add(Stream stream, const Matrix& out, const Matrix& a, const Matrix& b,
                  const Matrix& c) {
  with_cell(out.precision, RowShapes(out, a, b, c), [&]<class E>(E) {
    kernels::multiply_add(stream, out, Cells<E>(a), Cells<E>(b), Cells<E>(c));
  });
}

void activate(Stream stream, Activation activation, const Matrix& y, const Matrix& x) {
  with_cell(y.precision, RowShapes(y, x),
            [&]<class E>(E) { kernels::activate(stream, activation, y, Cells<E>(x)); });
}

void activate_backward(Stream stream, Activation activation, const Target& dx, const Matrix& dy,
                       const Matrix& y) {
  with_cell(dx.precision, RowShapes(dx, dy, y), [&]<class E>(E) {
    kernels::activate_backward(stream, activation, dx, Cells<E>(dy), Cells<E>(y));
  });
}

void silu(Stream stream, const Matrix& y, const Matrix& x) {
  with_cell(y.precision, RowShapes(y, x),
            [&]<class E>(E) { kernels::silu(stream, y, Cells<E>(x)); });
}

void silu_backward(Stream stream, const Target& dx, const Matrix& dy, const Matrix& x) {
  with_cell(dx.precision, RowShapes(dx, dy, x),
            [&]<class E>(E) { kernels::silu_backward(stream, dx, Cells<E>(dy), Cells<E>(x)); });
}

void drop_out(Stream stream, const Target& out, const Matrix& x, const DropoutMask& mask) {
  with_cell(out.precision, RowShapes(out, x),
            [&]<class E>(E) { kernels::drop_out(stream, out, Cells<E>(x), mask); });
}

}  // namespace sparsedist
