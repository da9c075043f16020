#![no_main]

use dagferry_sync::{Job, JobSource, Registry, decode_job};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let source = JobSource {
        file: "job.json",
        text: &decode_job(bytes),
        base: &std::env::temp_dir(),
        variables: &|name| Some(name.to_owned()).filter(|name| name.len() > 1),
    };
    Job::check(&source, &Registry::builtin());
});
