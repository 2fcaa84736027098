! The layout of data.h.
integer, parameter :: room = 4400, dp = c_double

type, bind(c) :: workspace
  real(c_float) :: x(room), y(room), z(room)
  real(c_double) :: u(room), v(room), w(room)
  integer(c_int32_t) :: keys(room), sorted(room), table(room)
  integer(c_int8_t) :: pixels(room), canvas(room), noise(32768)
  integer(c_int32_t) :: n, side, one
end type
