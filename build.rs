fn main() {
    // libtorch.so is what loads the CUDA backend, where there is one. It exports nothing that tch
    // calls, so the linker would drop it and a CUDA build would quietly run on the CPU.
    if std::env::var_os("CARGO_FEATURE_TORCH").is_some() {
        println!("cargo::rustc-link-arg=-Wl,--push-state,--no-as-needed,-ltorch,--pop-state");
    }
    println!("cargo::rerun-if-changed=build.rs");

    // CMake lists for r2r the interface packages that it has found.
    println!("cargo::rerun-if-env-changed=IDL_PACKAGE_FILTER");
    println!("cargo::rustc-check-cfg=cfg(hri_msgs, vision_msgs)");
    let found = std::env::var("IDL_PACKAGE_FILTER").unwrap_or_default();
    for package in found.split(';').filter(|name| ["hri_msgs", "vision_msgs"].contains(name)) {
        println!("cargo::rustc-cfg={package}");
    }
}
