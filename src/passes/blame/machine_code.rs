//! The instructions of a whole function, for when no loop is at fault.

use std::path::PathBuf;

use crate::binary::{self, Function, Object};

#[derive(Clone, Default)]
pub struct MachineCode {
    pub symbol: String,
    /// Without padding.
    pub instructions: Vec<String>,
    /// The last line of its own source that has code.
    pub last_line: u32,
    pub makes_calls: bool,
}

/// That of the first function that reports call `name`.
pub fn of(files: &[PathBuf], name: &str) -> Option<MachineCode> {
    files.iter().find_map(|path| {
        binary::File::open(path).ok()?.objects().into_iter().flatten().find_map(|object| {
            object
                .functions
                .iter()
                .find(|function| function.name == name)
                .map(|function| read(&object, function))
        })
    })
}

fn read(object: &Object, function: &Function) -> MachineCode {
    let (isa, debug) = (object.target.architecture.isa(), object.debug_info().ok().flatten());
    let mut code = MachineCode { symbol: function.symbol.clone(), ..MachineCode::default() };
    for range in &function.ranges {
        let mut address = range.start;
        while address < range.end
            && let Some(bytes) = object.bytes_at(address)
            && let Some(instruction) = isa.decode(bytes, address)
        {
            if instruction.class != crate::isa::Class::Nop {
                code.instructions.push(isa.text(bytes, address, Default::default()));
            }
            code.makes_calls |= instruction.is_call();
            let outermost = debug.as_ref().and_then(|debug| debug.frames(address).pop());
            code.last_line = code.last_line.max(outermost.map_or(0, |frame| frame.line));
            address += u64::from(instruction.length);
        }
    }
    code
}
