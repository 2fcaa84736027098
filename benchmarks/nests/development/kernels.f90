! Each kernel ends with `run_NAME`, which calls it on ordinary input.
module kernels
  use iso_c_binding
  implicit none
  include '../data.f90'
contains

  ! Assumed-shape arrays, which may be versioned for a stride of one.
  subroutine triad(a, b, c, factor)
    real(dp), intent(out) :: a(:)
    real(dp), intent(in) :: b(:), c(:), factor
    a = b + factor * c
  end subroutine
  subroutine run_triad(d) bind(c)
    type(workspace) :: d
    call triad(d%w(:d%n), d%u(:d%n), d%v(:d%n), 3.0_dp)
  end subroutine

  ! Written along rows, at a constant size, which invites interchange.
  subroutine damp_rows(field, source)
    real, intent(inout) :: field(40, 40)
    real, intent(in) :: source(40, 40)
    integer :: i, j
    do i = 1, 40
      do j = 1, 40
        field(i, j) = 0.75 * field(i, j) + source(i, j)
      end do
    end do
  end subroutine
  subroutine run_damp_rows(d) bind(c)
    type(workspace) :: d
    call damp_rows(d%z, d%x)
  end subroutine

  ! The intrinsic is written out as a nest, which may be unrolled and jammed.
  subroutine small_matmul(n, a, b, c)
    integer, intent(in) :: n
    real(dp), intent(in) :: a(n, n), b(n, n)
    real(dp), intent(out) :: c(n, n)
    c = matmul(a, b)
  end subroutine
  subroutine run_small_matmul(d) bind(c)
    type(workspace) :: d
    call small_matmul(d%side - 16, d%u, d%v, d%w)
  end subroutine

  ! An assignment under a mask that is always true.
  subroutine safe_ratio(n, top, bottom, ratio)
    integer, intent(in) :: n
    real, intent(in) :: top(n), bottom(n)
    real, intent(inout) :: ratio(n)
    where (bottom > 1e-6) ratio = top / bottom
  end subroutine
  subroutine run_safe_ratio(d) bind(c)
    type(workspace) :: d
    call safe_ratio(d%n, d%x, d%y, d%z)
  end subroutine

  ! Copies and fills of sections, which may become calls.
  subroutine fill_halo(n, inner, padded)
    integer, intent(in) :: n
    real(dp), intent(in) :: inner(n, n)
    real(dp), intent(out) :: padded(-1:n + 2, n)
    integer :: j
    do j = 1, n
      padded(-1:0, j) = 0
      padded(1:n, j) = inner(:, j)
      padded(n + 1:, j) = 0
    end do
  end subroutine
  subroutine run_fill_halo(d) bind(c)
    type(workspace) :: d
    call fill_halo(d%side - 4, d%u, d%w)
  end subroutine

  ! A reduction along the second dimension of an assumed-shape array.
  subroutine row_norms(a, norms)
    real, intent(in) :: a(:, :)
    real, intent(out) :: norms(:)
    norms = sqrt(sum(a**2, dim=2))
  end subroutine
  subroutine run_row_norms(d) bind(c)
    type(workspace), target :: d
    real, pointer :: a(:, :)
    a(1:d%side, 1:2 * d%side) => d%x
    call row_norms(a, d%z(:d%side))
  end subroutine

  ! A call of libm for each element, or of libmvec for several.
  subroutine reaction_rates(n, temperature, rate, barrier)
    integer, intent(in) :: n
    real(dp), intent(in) :: temperature(n), barrier
    real(dp), intent(out) :: rate(n)
    integer :: i
    do i = 1, n
      rate(i) = temperature(i)**2 * exp(-barrier / temperature(i))
    end do
  end subroutine
  subroutine run_reaction_rates(d) bind(c)
    type(workspace) :: d
    call reaction_rates(d%n / 2, d%u, d%w, 2.5_dp)
  end subroutine
end module
