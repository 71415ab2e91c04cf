#include <omp.h>

int device_number_in_library(int device) {
  int number = -1;
#pragma omp target device(device) map(from : number)
  number = omp_get_device_num();
  return number;
}

int teams_in_library(int device) {
  int teams = 0;
#pragma omp target teams device(device) reduction(+ : teams)
  teams += 1;
  return teams;
}
