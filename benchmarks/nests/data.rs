// The layout of data.h.
const ROOM: usize = 4400;

#[repr(C)]
pub struct Data {
    x: [f32; ROOM],
    y: [f32; ROOM],
    z: [f32; ROOM],
    u: [f64; ROOM],
    v: [f64; ROOM],
    w: [f64; ROOM],
    keys: [i32; ROOM],
    sorted: [i32; ROOM],
    table: [i32; ROOM],
    pixels: [u8; ROOM],
    canvas: [u8; ROOM],
    noise: [u8; 32768],
    n: u32,
    side: u32,
    one: u32,
}
