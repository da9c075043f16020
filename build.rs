fn main() {
    // Every job starts this binary anew as its keeper. At a fixed address it has nothing to
    // relocate, which spares each start some 700 page faults and each process 3 MB.
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
