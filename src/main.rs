fn main() -> std::process::ExitCode {
    cyclediff::run()
}
