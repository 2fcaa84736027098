"""Whether one source gives the same loops in Mach-O and PE as in ELF.

Clang builds each project for each system with one CPU and the same options, and LLD links it. A machine
loop of the ELF library is found again if the other has one of its function, file, line, role and unroll
factor. Each loop of the other counts once. With --misses, it lists those that were not.
"""

import argparse
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from common import CACHE, ROOT, Word, report, run, sources

FLAGS = "-O2 -w -nostdlibinc -fvisibility=hidden -fomit-frame-pointer -fno-stack-protector -fsigned-char"
# Neither project may take another path for Windows or for MSVC.
NEUTRAL = (
    "-U_WIN32 -U_WIN64 -UWIN32 -U_MSC_VER -U__APPLE__ -U__linux__ -fgnuc-version=4.2.1 -fstrict-aliasing"
)
DEFINES = {
    "zlib": "-DZ_SOLO",
    "zstd": "-DZSTD_DISABLE_ASM -DZSTD_NO_INTRINSICS -DDYNAMIC_BMI2=0 -DZSTD_TRACE=0",
}
IMPORTS = ["malloc", "calloc", "free", "memcpy", "memmove", "memset", "memcmp", "__chkstk", "___chkstk_ms"]


@dataclass
class Architecture:
    name: str
    flags: str
    cpu: str
    apple: str
    dlltool: str


X86_64 = Architecture("x86_64", "-march=x86-64 -mtune=generic", "znver4", "x86_64", "i386:x86-64")
AARCH64 = Architecture("aarch64", "-mcpu=generic", "neoverse-v2", "arm64", "arm64")
SYSTEMS = {
    "ELF": "linux-gnu -g",
    "Mach-O": "apple-macos13 -g",
    "PE with DWARF": "windows-gnu -g",
    "PE with PDB": "windows-msvc -g -gcodeview",
}

Key = tuple[str, str, int, str, int]


def compiled(project: str, architecture: Architecture, system: str, folder: Path) -> list[Path]:
    headers = folder / "include"
    headers.mkdir(parents=True, exist_ok=True)
    for name in ("assert", "stdio", "stdlib", "string"):
        (headers / f"{name}.h").write_text(f'#include "{ROOT}/benchmarks/formats/libc.h"\n')
    line = f"--target={architecture.name}-{SYSTEMS[system]} {architecture.flags} {FLAGS} {NEUTRAL} {DEFINES[project]}"

    def build(source: Path) -> Path:
        target = folder / f"{source.stem}.o"
        if not target.exists():
            run("clang-19", *line.split(), "-isystem", headers, "-c", source, "-o", target)
        return target

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(build, [path for path in sources(project) if not path.name.startswith("gz")]))


def library(project: str, architecture: Architecture, system: str) -> Path:
    folder = CACHE / "formats" / project / architecture.name / system.replace(" ", "-")
    objects, output = compiled(project, architecture, system, folder), folder / "library"
    link: list[Word]
    if system == "ELF":
        link = ["ld.lld-19", "-shared", "-o", output]
    elif system == "Mach-O":
        link = ["ld64.lld-19", "-dylib", "-arch", architecture.apple, "-undefined", "dynamic_lookup"]
        link += ["-platform_version", "macos", "13", "13", "-o", output]
    else:
        (folder / "c.def").write_text("\n".join(["LIBRARY msvcrt.dll", "EXPORTS", *IMPORTS]))
        run("llvm-dlltool-19", "-m", architecture.dlltool, "-d", folder / "c.def", "-l", folder / "c.lib")
        debug = "/debug:dwarf" if "DWARF" in system else "/debug"
        link = [
            "lld-link-19",
            "/dll",
            "/noentry",
            "/force:unresolved",
            debug,
            f"/out:{output}",
            folder / "c.lib",
        ]
    run(*link, *objects)
    return output


def loops(path: Path, cpu: str) -> Counter[Key]:
    found = report("loops", path, "--cpu", cpu)["loops"]
    return Counter(
        (each["function"], Path(each["file"] or "").name, each["line"], each["role"], each["unroll"])
        for each in found
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--misses", action="store_true")
    parser.add_argument(
        "builds", nargs="*", default=["zlib:x86_64", "zlib:aarch64", "zstd:x86_64", "zstd:aarch64"]
    )
    arguments = parser.parse_args()
    for build in arguments.builds:
        project, name = build.split(":")
        architecture = next(each for each in (X86_64, AARCH64) if each.name == name)
        wanted, *others = (loops(library(project, architecture, each), architecture.cpu) for each in SYSTEMS)
        print(f"{project} on {name}: {wanted.total()} loops in ELF")
        for system, found in zip(list(SYSTEMS)[1:], others, strict=True):
            same = (wanted & found).total()
            print(f"  {system:14}{same / wanted.total():6.1%} ({same}), of {found.total()} there")
            if arguments.misses:
                changes = [(key, "ELF") for key in (wanted - found).elements()]
                changes += [(key, system) for key in (found - wanted).elements()]
                for key, side in sorted(changes, key=str):
                    print("     ", *key, f"only in {side}")


if __name__ == "__main__":
    main()
