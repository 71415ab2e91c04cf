// A program whose device code the tests damage. It has the constructs that the rewriting of PTX looks for.
#include <omp.h>

#include <cstdio>

#pragma omp declare target
double scale = 2;

static int depth_of(int number) { return number < 2 ? 1 : depth_of(number / 2) + depth_of(number / 3); }
#pragma omp end declare target

int main(int count, char** /*arguments*/) {
  constexpr int side = 32;
  static double grid[side][side];
  double sum = 0;
  double largest = 0;
#pragma omp target teams distribute parallel for collapse(2) reduction(+ : sum) reduction(max : largest)
  for (int row = 0; row < count; ++row)
    for (int column = 0; column < count; ++column) {
      sum += grid[row][column] * scale;
      largest = grid[row][column] > largest ? grid[row][column] : largest;
    }
#ifndef __clang__  // It warns that it cannot vectorise for a GPU.
#pragma omp target teams distribute parallel for simd reduction(+ : sum)
  for (int column = 0; column < count; ++column) sum += grid[0][column];
#endif
#pragma omp target parallel for schedule(dynamic) map(tofrom : sum)
  for (int row = 0; row < count; ++row) {
#pragma omp atomic
    sum += depth_of(row);
  }
  std::printf("%g %g\n", sum, largest);
}
