// Offloading as C++ does it: containers, members reached through `this`, references and function objects.
#include <complex>
#include <memory>
#include <vector>

#include "harness.h"

namespace {

/// Resident for as long as it lives.
class Field {
 public:
  explicit Field(long size) : storage_(size, 1.0), data_(storage_.data()), size_(size) {
#pragma omp target enter data map(to : this[0 : 1], data_[0 : size_])
  }
  Field(const Field&) = delete;
  Field& operator=(const Field&) = delete;
  ~Field() {
#pragma omp target exit data map(release : data_[0 : size_], this[0 : 1])
  }

  double* data() { return data_; }

  void add(double amount) {
#pragma omp target teams distribute parallel for
    for (long i = 0; i < size_; i++) data_[i] += amount;
  }

  double last() {
#pragma omp target update from(data_[size_ - 1 : 1])
    return storage_.back();
  }

 private:
  std::vector<double> storage_;
  double* data_;
  long size_;
};

template <class Body>
void for_all(long n, Body body) {
#pragma omp target teams distribute parallel for firstprivate(body)
  for (long i = 0; i < n; i++) body(i);
}

/// GCC 12 cannot compile `for_all` for a lambda.
struct Increment {
  double* x;
  void operator()(long i) const { x[i] += 1; }
};

std::unique_ptr<Field> field;
double rounds;

void make_field(long n) {
  field = std::make_unique<Field>(n);
  rounds = 0;
}
void drop_field(long) {
  check(field->last() == 1 + rounds);
  field.reset();
}
void member_loop(long) {
  field->add(1);
  rounds++;
}
void functor_loop(long n) {
  double* x = field->data();
#pragma omp target data use_device_ptr(x)
  for_all(n, Increment{x});
  rounds++;
}
void temporary(long n) {
  Field brief(n);
  brief.add(2);
  check(brief.last() == 3);
}

void multiply(const double (&matrix)[9], const double (&in)[3], double (&out)[3]) {
#pragma omp target map(to : matrix, in) map(from : out)
  for (size_t i = 0; i < 3; i++) out[i] = matrix[3 * i] * in[0] + matrix[3 * i + 1] * in[1] + matrix[3 * i + 2] * in[2];
}
void references(long) {
  double out[3]{};
  multiply({1, 0, 0, 0, 1, 0, 1, 1, 1}, {1, 2, 3}, out);
  check(out[2] == 6);
}

std::vector<std::complex<double>> numbers;
void make_numbers(long n) {
  numbers.assign(n / 2, 1);
  rounds = 0;
}
void shift_numbers(long n) {
  std::complex<double>* z = numbers.data();
  const std::complex<double> shift(0, 1);
#pragma omp target teams distribute parallel for map(tofrom : z[0 : n / 2]) map(to : shift)
  for (long i = 0; i < n / 2; i++) z[i] += shift;
  check(numbers.back() == std::complex<double>(1, ++rounds));
}

}  // namespace

void points() {
  small_and_large("member_loop", make_field, member_loop, drop_field, 1024, 4L * MiB);
  small_and_large("functor_loop", make_field, functor_loop, drop_field, 1024, 4L * MiB);
  ladder("temporary", nullptr, temporary, nullptr, 2L * KiB, 3L * MiB);
  point("references", nullptr, references, nullptr, 0, 1);
  ladder("complex_vector", make_numbers, shift_numbers, nullptr, 2L * KiB, 3L * MiB);
}
