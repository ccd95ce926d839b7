fn main() {
    // libtorch.so is what loads the CUDA backend, where there is one. It exports nothing that tch
    // calls, so the linker would drop it and a CUDA build would quietly run on the CPU.
    println!("cargo::rustc-link-arg=-Wl,--push-state,--no-as-needed,-ltorch,--pop-state");
    println!("cargo::rerun-if-changed=build.rs");
}
