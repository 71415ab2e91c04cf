! OpenMP from Fortran: descriptors, sections, derived types and a few kernels.
module cases
  use harness
  implicit none
  type particles
    integer :: count
    real(8) :: step, position(3, 85)
  end type
  real(8), allocatable, target :: line(:)
  real(8), allocatable :: old(:, :), new(:, :)
  real(8) :: rounds

contains

  subroutine make_line(n) bind(C)
    integer(c_long), value :: n
    allocate (line(n), source=0d0)
    rounds = 0
  end subroutine

  subroutine drop_line(n) bind(C)
    integer(c_long), value :: n
    call check_near(line(1), rounds)
    call check_near(line(n - 1), rounds)
    deallocate (line)
  end subroutine

  subroutine enter_line(n) bind(C)
    integer(c_long), value :: n
    call make_line(n)
    !$omp target enter data map(to: line)
  end subroutine

  subroutine leave_line(n) bind(C)
    integer(c_long), value :: n
    !$omp target exit data map(from: line)
    call drop_line(n)
  end subroutine

  subroutine increment(x)
    real(8), intent(inout) :: x(:)
    integer :: i
    !$omp target teams distribute parallel do simd
    do i = 1, size(x)
      x(i) = x(i) + 1
    end do
    rounds = rounds + 1
  end subroutine

  subroutine whole(n) bind(C)
    integer(c_long), value :: n
    call increment(line)
  end subroutine

  subroutine strided(n) bind(C)
    integer(c_long), value :: n
    call increment(line(1:n:2))
  end subroutine

  subroutine allocatable_ends(n) bind(C)
    integer(c_long), value :: n
    !$omp target map(tofrom: line)
    line(1) = line(1) + 1
    line(n - 1) = line(n - 1) + 1
    !$omp end target
    rounds = rounds + 1
  end subroutine

  subroutine pointer_ends(n) bind(C)
    integer(c_long), value :: n
    real(8), pointer :: view(:)
    view => line(1:n - 1)
    !$omp target map(tofrom: view)
    view(1) = view(1) + 1
    view(n - 1) = view(n - 1) + 1
    !$omp end target
    rounds = rounds + 1
  end subroutine

  subroutine derived_type(n) bind(C)
    integer(c_long), value :: n
    type(particles) :: cloud
    cloud = particles(85, 0.5d0, 1d0)
    !$omp target map(tofrom: cloud)
    cloud%position(3, cloud%count) = cloud%position(3, cloud%count) + cloud%step
    !$omp end target
    call check_near(cloud%position(3, 85), 1.5d0)
  end subroutine

  subroutine enter_grids(n) bind(C)
    integer(c_long), value :: n
    integer :: i, j
    allocate (old(0:n + 1, 0:n + 1), new(n, n))
    !$omp target enter data map(alloc: old, new)
    !$omp target teams distribute parallel do simd collapse(2)
    do j = 0, n + 1
      do i = 0, n + 1
        old(i, j) = i + 2*j
      end do
    end do
    call stencil(n)
  end subroutine

  subroutine leave_grids(n) bind(C)
    integer(c_long), value :: n
    !$omp target update from(new(:, n))
    call check_near(new(n, n), 12d0*n)
    !$omp target exit data map(delete: old, new)
    deallocate (old, new)
  end subroutine

  subroutine stencil(n) bind(C)
    integer(c_long), value :: n
    integer :: i, j
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, n
      do i = 1, n
        new(i, j) = old(i - 1, j) + old(i + 1, j) + old(i, j - 1) + old(i, j + 1)
      end do
    end do
  end subroutine

  subroutine highest(n) bind(C)
    integer(c_long), value :: n
    integer :: i, j
    real(8) :: high
    high = 0
    !$omp target teams distribute parallel do simd collapse(2) reduction(max: high)
    do j = 1, n
      do i = 1, n
        high = max(high, abs(new(i, j) - old(i, j)))
      end do
    end do
    call check_near(high, 9d0*n)
  end subroutine

  subroutine column_sums(n) bind(C)
    integer(c_long), value :: n
    integer :: i, j
    real(8) :: total
    !$omp target teams distribute private(total)
    do j = 1, n
      total = 0
      !$omp parallel do reduction(+: total)
      do i = 1, n
        total = total + old(i, j)
      end do
      new(1, j) = total
    end do
    !$omp target update from(new(:, n))
    call check_near(new(1, n), n*(n + 1)/2d0 + 2d0*n*n)
  end subroutine

  subroutine halo(n) bind(C)
    integer(c_long), value :: n
    new(n, 1) = 0
    !$omp target update from(new(:, 1), new(:, n))
    call check_near(new(n, 1), 4d0*(n + 2))
    !$omp target update to(new(:, 1), new(:, n))
  end subroutine
end module

subroutine points() bind(C)
  use cases
  implicit none
  character, parameter :: z = c_null_char
  call ladder('allocatable'//z, make_line, allocatable_ends, drop_line, 128_8, 3*MiB)
  call ladder('pointer'//z, make_line, pointer_ends, drop_line, 2*KiB, 200*KiB)
  call ladder('assumed_shape'//z, make_line, whole, drop_line, 2*KiB, 32*MiB)
  call ladder('derived_type'//z, make_line, derived_type, drop_line, 2*KiB, 2*KiB)
  call small_and_large('resident'//z, enter_line, whole, leave_line, KiB, 4*MiB)
  call small_and_large('strided'//z, enter_line, strided, leave_line, KiB, 4*MiB)
  call small_and_large('halo'//z, enter_grids, halo, leave_grids, 32_8, 2048_8)
  call small_and_large('stencil'//z, enter_grids, stencil, leave_grids, 32_8, 4000_8)
  call small_and_large('highest'//z, enter_grids, highest, leave_grids, 32_8, 4000_8)
  call small_and_large('column_sums'//z, enter_grids, column_sums, leave_grids, 32_8, 4000_8)
end subroutine
