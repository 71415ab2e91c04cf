// Logistic regression by mini-batches, with a class that keeps its members on the device. Each batch is streamed in,
// and its temporaries come and go.  Usage: classifier [BATCH-ROWS [STEPS]]
#include <cmath>
#include <random>
#include <vector>

#include "app.h"

namespace {

constexpr int features = 64;
constexpr int batches = 16;

// A row-major matrix that is on the device for as long as it lives.
class Matrix {
 public:
  // Uninitialised.
  Matrix(int rows, int columns) : rows_(rows), columns_(columns), data_(new float[size()]), owns_(true) {
#pragma omp target enter data map(to : this[0 : 1]) map(alloc : data_[0 : rows_ * columns_])
  }
  // A copy of `data`, to which `fetch` writes back.
  Matrix(int rows, int columns, float* data) : rows_(rows), columns_(columns), data_(data), owns_(false) {
#pragma omp target enter data map(to : this[0 : 1]) map(to : data_[0 : rows_ * columns_])
  }
  Matrix(const Matrix&) = delete;
  Matrix& operator=(const Matrix&) = delete;
  ~Matrix() {
#pragma omp target exit data map(release : data_[0 : rows_ * columns_])
#pragma omp target exit data map(release : this[0 : 1])
    if (owns_) delete[] data_;
  }

  int size() const { return rows_ * columns_; }

  void fetch() {
#pragma omp target update from(data_[0 : rows_ * columns_])
  }

  // result = this * vector
  void times(const Matrix& vector, Matrix& result) const {
    const float* in = vector.data_;
    float* out = result.data_;
#pragma omp target teams distribute parallel for
    for (int row = 0; row < rows_; row++) {
      float sum = 0;
      for (int column = 0; column < columns_; column++) sum += data_[row * columns_ + column] * in[column];
      out[row] = sum;
    }
  }

  // result = transpose(this) * vector
  void transpose_times(const Matrix& vector, Matrix& result) const {
    const float* in = vector.data_;
    float* out = result.data_;
#pragma omp target teams distribute
    for (int column = 0; column < columns_; column++) {
      float sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
      for (int row = 0; row < rows_; row++) sum += data_[row * columns_ + column] * in[row];
      out[column] = sum;
    }
  }

  // Turns scores into errors of probability, and returns their sum of squares.
  float compare_with(const Matrix& labels) {
    const float* wanted = labels.data_;
    float squares = 0;
#pragma omp target teams distribute parallel for simd reduction(+ : squares) map(tofrom : squares)
    for (int i = 0; i < rows_; i++) {
      data_[i] = 1 / (1 + std::exp(-data_[i])) - wanted[i];
      squares += data_[i] * data_[i];
    }
    return squares;
  }

  void add(float factor, const Matrix& other) {
    const float* in = other.data_;
#pragma omp target teams distribute parallel for
    for (int i = 0; i < rows_ * columns_; i++) data_[i] += factor * in[i];
  }

 private:
  int rows_, columns_;
  float* data_;
  bool owns_;
};

// One step of gradient descent. Returns the mean squared error before it.
float learn(Matrix& weights, int rows, float* batch_samples, float* batch_labels) {
  const Matrix samples(rows, features, batch_samples), labels(rows, 1, batch_labels);
  Matrix errors(rows, 1), gradient(features, 1);
  samples.times(weights, errors);
  const float squares = errors.compare_with(labels);
  samples.transpose_times(errors, gradient);
  weights.add(-2.0F / rows, gradient);
  return squares / rows;
}

float score(const float* sample, const std::vector<float>& weights) {
  float sum = 0;
  for (int k = 0; k < features; k++) sum += sample[k] * weights[k];
  return sum;
}

}  // namespace

int main(int argc, char** argv) {
  const int rows = argument(argc, argv, 1, 16384), steps = argument(argc, argv, 2, 600);
  require(rows <= 1 << 20, "a batch has at most a million rows");
  require_device();
  const int total = rows * batches;
  std::minstd_rand random;
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<float> truth(features), learned(features), samples(total * features), labels(total);
  for (float& value : truth) value = uniform(random);
  for (float& value : samples) value = uniform(random);
  for (int i = 0; i < total; i++) labels[i] = score(&samples[i * features], truth) > 0 ? 1 : 0;

  const double start = omp_get_wtime();
  float error = 1;
  {
    Matrix weights(features, 1, learned.data());
    for (int done = 0; done < steps; done++) {
      const int first = done % batches * rows;
      error = learn(weights, rows, &samples[first * features], &labels[first]);
    }
    weights.fetch();
  }
  const double seconds = omp_get_wtime() - start;

  int right = 0;
  for (int i = 0; i < total; i++) right += (score(&samples[i * features], learned) > 0) == (labels[i] > 0);
  // Guessing scores a half, and an error of a quarter. A long run must come much closer than a short one.
  require(right > (steps * rows >= 1 << 20 ? 0.99 : 0.8) * total && error < 0.2F, "the model separates the classes");
  report("classifier", seconds);
}
