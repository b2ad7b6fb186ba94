//! The `foldgate` command.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    foldgate::run(foldgate::projection::Registry::built_in())
}
