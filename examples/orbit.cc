// Satellites in circular orbits, kept on the device by the class that owns them, and checked after half a turn.
//
//   doorbell cc --arch=gfx906,sm_80 -- g++ -O2 -fopenmp orbit.cc -o orbit
//   doorbell run --device=auto ./orbit
#include <omp.h>

#include <cmath>
#include <cstdio>
#include <vector>

struct Satellite {
  double x, y, vx, vy;

  void drift(double time) { x += time * vx, y += time * vy; }
  void fall(double time) {
    const double square = x * x + y * y, pull = time / (square * std::sqrt(square));
    vx -= pull * x, vy -= pull * y;
  }
};

// While it lives, the satellites are on the device. It brings them back when it ends.
class Flight {
 public:
  explicit Flight(std::vector<Satellite>& satellites) : satellites_(satellites.data()), count_(satellites.size()) {
#pragma omp target enter data map(to : satellites_[0 : count_])
  }
  Flight(const Flight&) = delete;
  Flight& operator=(const Flight&) = delete;
  ~Flight() {
#pragma omp target exit data map(from : satellites_[0 : count_])
  }

  void advance(double time) {
    Satellite* const satellites = satellites_;
    const int count = count_;
#pragma omp target teams distribute parallel for
    for (int i = 0; i < count; i++) {
      satellites[i].drift(time / 2);
      satellites[i].fall(time);
      satellites[i].drift(time / 2);
    }
  }

 private:
  Satellite* satellites_;
  int count_;
};

int main() {
  constexpr int count = 64, steps = 50;
  std::vector<Satellite> start;
  for (int i = 0; i < count; i++) {
    const double angle = 2 * M_PI * i / count;
    start.push_back({std::cos(angle), std::sin(angle), -std::sin(angle), std::cos(angle)});
  }

  std::vector<Satellite> now = start;
  {
    Flight flight(now);
    for (int step = 0; step < steps; step++) flight.advance(M_PI / steps);
  }

  bool on_host = true;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
  int opposite = 0;
  for (int i = 0; i < count; i++) opposite += std::hypot(now[i].x + start[i].x, now[i].y + start[i].y) < 0.01;
  std::printf("orbit: on the %s, %d of %d satellites reached the far side\n", on_host ? "host" : "device", opposite,
              count);
  return on_host || opposite != count;
}
