//! The files by which a project's folder is known.

use std::path::Path;

pub const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const OWN_FILES: [&str; 3] = ["Cargo.toml", "CMakeLists.txt", "meson.build"];
pub const DATABASES: [&str; 2] = ["compile_commands.json", "build/compile_commands.json"];

/// Whether a folder has a build file that a person wrote. CMake writes makefiles too.
pub fn has_own(folder: &Path) -> bool {
    let has = |name: &&str| folder.join(name).is_file();
    OWN_FILES.iter().any(has) || MAKEFILES.iter().any(has) && !has(&"CMakeCache.txt")
}

pub fn has_any(folder: &Path) -> bool {
    has_own(folder) || DATABASES.iter().any(|name| folder.join(name).is_file())
}
