"""The architectures that are cross-compiled for, and the tools that the benchmarks use for each."""

import argparse
from dataclasses import dataclass

NEWLIB = "-isystem /usr/lib/arm-none-eabi/include"
RISCV_HEADERS = "-isystem /usr/riscv64-linux-gnu/include"


@dataclass
class Build:
    line: str
    cpu: str
    emulator: str


@dataclass
class Target:
    triple: str
    # For LLVM's tools: all that its code may use.
    features: str
    # Assembly that calls `kernels`, and ends the program.
    start: str
    # Two versions of one compiler, for real projects.
    versions: tuple[str, str]
    # For kernels, by group.
    builds: dict[str, list[Build]]
    cpus: list[str]


def builds(compilers: list[str], flags: list[str], cpu: str, emulator: str) -> list[Build]:
    return [Build(f"{compiler} {each}", cpu, emulator) for compiler in compilers for each in flags]


def clangs(triple: str) -> list[str]:
    return [f"clang-{version} --target={triple}" for version in (19, 22)]


def aarch64() -> Target:
    gccs = ["aarch64-linux-gnu-gcc-11", "aarch64-linux-gnu-gcc-12"]
    both, emulator = (
        [gccs[1], clangs("aarch64-linux-gnu")[0]],
        "qemu-aarch64 -cpu max,sve-default-vector-length=",
    )
    sve = ["-O3 -march=armv8.2-a+sve"]
    groups = {
        "-O2 and -O3": builds([gccs[0], *both], ["-O2", "-O3"], "neoverse-v2", f"{emulator}16"),
        "tuned": builds(both[:1], ["-O3 -ffast-math -funroll-loops"], "neoverse-v2", f"{emulator}16")
        + builds(both[1:], ["-O3 -ffast-math -mcpu=cortex-a55"], "cortex-a55", f"{emulator}16"),
        "SVE": builds(both, sve, "neoverse-v2", f"{emulator}16")
        + builds(both, sve, "neoverse-v1", f"{emulator}32"),
    }
    cpus = ["neoverse-n1", "neoverse-v1", "neoverse-v2", "cortex-a72", "cortex-a55"]
    return Target(
        "aarch64", "+all", "bl kernels; mov x0, 0; mov x8, 93; svc 0", (gccs[0], gccs[1]), groups, cpus
    )


def riscv(bits: int) -> Target:
    clang = [f"{each} {RISCV_HEADERS}" for each in clangs(f"riscv{bits}-linux-gnu")]
    gcc = "riscv64-linux-gnu-gcc-12" + (" -ffreestanding -mabi=ilp32d" if bits == 32 else "")
    emulator = f"qemu-riscv{bits} -cpu rv{bits},v=true,vext_spec=v1.0,vlen="
    plain, vector = f"-march=rv{bits}gc", [f"-O3 -march=rv{bits}gcv_zba_zbb"]
    scalar = [f"-O2 {plain}", f"-O3 -funroll-loops {plain}_zba_zbb"]
    cpus = ["sifive-p670", "spacemit-x60"] if bits == 64 else ["sifive-e76"]
    free = [f"{each} -ffreestanding" for each in clangs(f"riscv{bits}-linux-gnu")]
    groups = {
        "scalar": builds([gcc, free[0]], scalar, cpus[0], f"{emulator}128"),
        "vector": builds(free, vector, "sifive-p670", f"{emulator}128")
        + builds(free, vector, "spacemit-x60", f"{emulator}256"),
    }
    # Debian has the C library's headers for 64 bits alone.
    versions = (
        (clang[0], clang[1])
        if bits == 64
        else tuple(f"{each} {NEWLIB}" for each in clangs("riscv32-none-elf"))
    )
    return Target(
        f"riscv{bits}",
        "+m,+a,+f,+d,+c,+v,+b",
        "call kernels; li a0, 0; li a7, 93; ecall",
        (versions[0], versions[1]),
        groups,
        cpus,
    )


def thumb() -> Target:
    clang = [f"{each} {NEWLIB}" for each in clangs("thumb-none-eabi")]
    both, emulator = (
        ["arm-none-eabi-gcc", clang[0]],
        "qemu-system-arm -M mps3-an547 -display none -semihosting",
    )
    levels = ["-O2", "-O3 -funroll-loops"]
    m0, m4, m7, m55 = (f"-mcpu=cortex-{name}" for name in ("m0plus", "m4", "m7", "m55"))
    hard = "-mfloat-abi=hard"
    groups = {
        "scalar": builds(both, [f"{level} {m0}" for level in levels], "cortex-m0plus", emulator)
        + builds(both, [f"{level} {m7} {hard}" for level in levels], "cortex-m7", emulator),
        "Helium": builds(
            [*both, clang[1]], [f"-O3 {m55} {hard}", f"-O2 -ffast-math {m55} {hard}"], "cortex-m55", emulator
        ),
    }
    versions = (f"{clang[0]} {m4} {hard}", f"{clang[1]} {m4} {hard}")
    # Sets the stack, turns the floating-point unit on, and ends through semihosting.
    start = "ldr r0, =0x20080000; mov sp, r0; ldr r0, =0xe000ed88; ldr r1, =0xf00000; str r1, [r0]; isb; bl kernels"
    start += "; movs r0, #0x18; ldr r1, =0x20026; bkpt 0xab; .ltorg"
    features = "+mve.fp,+fp-armv8d16,+dsp,+lob"
    cpus = ["cortex-m4", "cortex-m7", "cortex-m55"]
    return Target("thumbv8.1m.main", features, start, versions, groups, cpus)


TARGETS = {"aarch64": aarch64(), "rv64": riscv(64), "rv32": riscv(32), "thumb": thumb()}


def parser(description: str | None) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument("target", choices=TARGETS)
    return result
