! Each kernel ends with `run_NAME`, which calls it on ordinary input.
module kernels
  use iso_c_binding
  implicit none
  include '../data.f90'
contains

  ! Differences of assumed-shape arrays, which may be versioned for a stride of one.
  subroutine divergence(east, north, spread)
    real, intent(in) :: east(:, :), north(:, :)
    real, intent(inout) :: spread(:, :)
    integer :: i, j
    do j = 1, size(spread, 2) - 1
      do i = 1, size(spread, 1) - 1
        spread(i, j) = east(i + 1, j) - east(i, j) + north(i, j + 1) - north(i, j)
      end do
    end do
  end subroutine
  subroutine run_divergence(d) bind(c)
    type(workspace), target :: d
    real, pointer :: east(:, :), north(:, :), spread(:, :)
    east(1:2 * d%side + 1, 1:24) => d%x
    north(1:2 * d%side + 1, 1:24) => d%y
    spread(1:2 * d%side + 1, 1:24) => d%z
    call divergence(east, north, spread)
  end subroutine

  ! A recurrence in the inner loop, and independent systems in the outer one.
  subroutine forward_sweep(lower, right, solution)
    integer, parameter :: systems = 32, levels = 30
    real(dp), intent(in) :: lower(systems, levels), right(systems, levels)
    real(dp), intent(inout) :: solution(systems, levels)
    integer :: system, level
    do system = 1, systems
      do level = 2, levels
        solution(system, level) = right(system, level) - 0.25_dp * lower(system, level) * solution(system, level - 1)
      end do
    end do
  end subroutine
  subroutine run_forward_sweep(d) bind(c)
    type(workspace) :: d
    call forward_sweep(d%u, d%v, d%w)
  end subroutine

  ! Short array expressions inside a nest, which are unrolled away.
  subroutine potentials(n, position, energy)
    integer, intent(in) :: n
    real(dp), intent(in) :: position(3, n)
    real(dp), intent(out) :: energy(n)
    real(dp) :: gap(3)
    integer :: i, j
    do i = 1, n
      energy(i) = 0
      do j = 1, n
        gap = position(:, i) - position(:, j)
        energy(i) = energy(i) + 1 / (dot_product(gap, gap) + 0.01_dp)
      end do
    end do
  end subroutine
  subroutine run_potentials(d) bind(c)
    type(workspace) :: d
    call potentials(d%side + 24, d%u, d%w)
  end subroutine

  ! The place of the largest: cmov, or a branch that is seldom taken.
  integer function pivot_row(column)
    real(dp), intent(in) :: column(:)
    pivot_row = maxloc(abs(column), dim=1)
  end function
  subroutine run_pivot_row(d) bind(c)
    type(workspace) :: d
    d%table(1) = pivot_row(d%u(:d%n))
  end subroutine

  ! Three array statements in a row, of which one is a copy.
  subroutine leapfrog(n, now, before, force, step)
    integer, intent(in) :: n
    real, intent(inout) :: now(n), before(n), force(n)
    real, intent(in) :: step
    force = step * (before - now)
    before = now
    now = now + force
  end subroutine
  subroutine run_leapfrog(d) bind(c)
    type(workspace) :: d
    call leapfrog(d%n, d%x, d%y, d%z, 0.5)
  end subroutine

  ! Rounding to the nearest is a call or a few instructions.
  subroutine deposit(n, place, cells, spacing)
    integer, intent(in) :: n
    real, intent(in) :: place(n), spacing
    integer, intent(out) :: cells(n)
    integer :: i
    do i = 1, n
      cells(i) = max(1, min(400, nint(place(i) / spacing)))
    end do
  end subroutine
  subroutine run_deposit(d) bind(c)
    type(workspace) :: d
    call deposit(d%n, d%x, d%table, 0.01)
  end subroutine

  ! A product by columns, which invites unrolling and jamming, with a flag that never changes.
  subroutine add_columns(m, n, a, weights, total, absolute)
    integer, intent(in) :: m, n
    real, intent(in) :: a(m, n), weights(n)
    real, intent(inout) :: total(m)
    logical, intent(in) :: absolute
    integer :: i, j
    do j = 1, n
      do i = 1, m
        if (absolute) then
          total(i) = total(i) + abs(a(i, j) * weights(j))
        else
          total(i) = total(i) + a(i, j) * weights(j)
        end if
      end do
    end do
  end subroutine
  subroutine run_add_columns(d) bind(c)
    type(workspace) :: d
    call add_columns(2 * d%side, d%side, d%x, d%y, d%z, d%one == 0)
  end subroutine
end module
