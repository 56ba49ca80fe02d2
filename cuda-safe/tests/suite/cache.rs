//! The compile cache can change only speed. Children compile one program, and print how and with what result.

use crate::compiling::value_of;
use crate::support::*;
use cuda_safe::*;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use tempfile::{TempDir, tempdir};

struct Project(TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(tempdir().unwrap());
        fs::create_dir(project.path("sub")).unwrap();
        project.write("outer.h", "#include \"sub/middle.h\"\n");
        project.write("sub/middle.h", "# /* odd */ include \"inner.h\"\n");
        project.write("sub/inner.h", "#define INNER 1\n");
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn command(&self, extra: i32) -> Command {
        let mut command = child("cache::a_second_run_compiles_nothing_until_something_changes");
        command.env("CUDA_SAFE_CACHE_DIR", self.path("cache")).env_remove("CUDA_SAFE_CACHE_MIB");
        command.env("PROJECT", self.0.path()).env("EXTRA", extra.to_string());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn expect(&self, extra: i32, outcome: &str) {
        let printed = passed(self.command(extra).output());
        assert!(printed.contains(outcome), "no `{outcome}` in: {printed}");
    }

    fn entries(&self) -> Vec<PathBuf> {
        let list = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>();
        list(&self.path("cache")).iter().flat_map(|shard| list(shard)).collect()
    }
}

#[test]
fn a_second_run_compiles_nothing_until_something_changes() -> Result<()> {
    if is_child() {
        let variable = |name| std::env::var(name).unwrap();
        let builder =
            SourceModule::builder("#include <outer.h>\n__global__ void f(int *out) { *out = INNER + EXTRA; }");
        let builder = builder.include_dir(variable("PROJECT")).define("EXTRA", variable("EXTRA"));
        let (value, _again) = (value_of(&builder.clone().build()?, "f")?, builder.build()?);
        let stats = compile_stats();
        assert_eq!(stats.memory_hits, 1);
        println!("value {value}, compiled {}, from disk {}", stats.compiled, stats.disk_hits);
        return Ok(());
    }
    let project = Project::new();
    project.expect(10, "value 11, compiled 1, from disk 0");
    project.expect(10, "value 11, compiled 0, from disk 1");
    project.expect(20, "value 21, compiled 1");
    project.write("sub/inner.h", "#define INNER 2\n");
    project.expect(10, "value 12, compiled 1");
    Ok(())
}

#[test]
fn processes_share_a_cold_cache_and_a_damaged_entry_is_a_miss() {
    let project = Project::new();
    for racer in [(); 3].map(|()| project.command(0).spawn().unwrap()) {
        assert!(passed(racer.wait_with_output()).contains("value 1,"));
    }
    let [entry] = &project.entries()[..] else { panic!("one entry and no drafts: {:?}", project.entries()) };
    let bytes = fs::read(entry).unwrap();
    fs::write(entry, &bytes[..bytes.len() / 2]).unwrap();
    project.expect(0, "value 1, compiled 1");
    project.expect(0, "value 1, compiled 0");
}

#[test]
fn a_folder_that_cannot_be_written_is_no_error() {
    let project = Project::new();
    project.write("cache", "a file stands where the folder should be");
    project.expect(0, "value 1, compiled 1");
}

#[test]
#[cfg(unix)]
fn a_read_only_folder_serves_what_it_has() {
    let project = Project::new();
    let chmod =
        |mode| assert!(Command::new("chmod").args(["-R", mode]).arg(project.path("cache")).status().unwrap().success());
    project.expect(0, "value 1, compiled 1");
    chmod("u-w");
    project.expect(0, "value 1, compiled 0");
    project.expect(5, "value 6, compiled 1");
    chmod("u+w");
}

#[test]
#[cfg(unix)]
fn the_folder_is_private_and_unused_if_others_can_write_it() {
    use std::os::unix::fs::PermissionsExt;
    let project = Project::new();
    project.expect(0, "compiled 1");
    assert_eq!(project.path("cache").metadata().unwrap().permissions().mode() & 0o777, 0o700);
    fs::set_permissions(project.path("cache"), fs::Permissions::from_mode(0o777)).unwrap();
    project.expect(0, "value 1, compiled 1");
}

#[test]
fn an_include_named_by_a_macro_is_never_stale() -> Result<()> {
    let project = Project::new();
    let source = "#define NAME \"sub/inner.h\"\n#include NAME\n__global__ void f(int *out) { *out = INNER; }";
    for value in [1, 2] {
        project.write("sub/inner.h", &format!("#define INNER {value}\n"));
        assert_eq!(value_of(&SourceModule::builder(source).include_dir(project.0.path()).build()?, "f")?, value);
    }
    Ok(())
}

#[test]
fn a_bound_that_is_no_number_is_reported() {
    let printed = passed(Project::new().command(0).env("CUDA_SAFE_CACHE_MIB", "1G").output());
    assert!(printed.contains("CUDA_SAFE_CACHE_MIB is `1G`") && printed.contains("value 1,"), "{printed}");
}
