// Members mapped through `this`, templates, lambdas, and a global object with a constructor.
// { dg-do run }
#include <vector>

#include "check.h"

#pragma omp declare target
struct Scale {
  constexpr explicit Scale(int value) : factor(2 * value) {}
  int factor;
};
Scale scale(3);
#pragma omp end declare target

template <class T>
class DeviceVector {
 public:
  explicit DeviceVector(int size) : host_(size), data_(host_.data()), size_(size) {
#pragma omp target enter data map(to : data_[0 : size_])
  }
  ~DeviceVector() {
#pragma omp target exit data map(delete : data_[0 : size_])
  }

  template <class Function>
  void generate(Function function) {
    T* const data = data_;
    const int size = size_;
#pragma omp target teams distribute parallel for
    for (int i = 0; i < size; i++) data[i] = function(i);
  }

  const std::vector<T>& fetch() {
#pragma omp target update from(data_[0 : size_])
    return host_;
  }

 private:
  std::vector<T> host_;
  T* data_;
  int size_;
};

int main() {
  require_device();
  DeviceVector<double> values(100);
  const double offset = omp_get_num_devices() + 0.5;
  scale.factor = 0;
  values.generate([offset](int i) { return scale.factor * i + offset; });
  const std::vector<double>& result = values.fetch();
  for (int i = 0; i < 100; i++) CHECK(result[i] == 6 * i + offset);
}
