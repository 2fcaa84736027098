#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(cyclediff::fuzzing::object(bytes)));
