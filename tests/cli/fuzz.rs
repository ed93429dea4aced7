//! The fuzz crate includes the sources and is built by hand, so nothing else would notice it falling behind.

use crate::support::repo;

fn read(path: &str) -> String {
    std::fs::read_to_string(repo(path)).unwrap()
}

#[test]
fn the_fuzz_crate_has_every_module_and_dependency() {
    let target = read("fuzz/fuzz_targets/parsers.rs");
    for module in read("src/main.rs").lines().filter(|line| line.starts_with("mod ") && *line != "mod cli;") {
        assert!(target.contains(module), "add `{module}` to fuzz/fuzz_targets/parsers.rs");
    }
    let [own, fuzzed] = ["Cargo.toml", "fuzz/manifest.toml"].map(|path| read(path).parse::<toml::Table>().unwrap());
    let is_for_the_command_line = |name: &str| name.starts_with("clap_") || name == "mimalloc";
    for (name, version) in
        own["dependencies"].as_table().unwrap().iter().filter(|(name, _)| !is_for_the_command_line(name))
    {
        assert_eq!(fuzzed["dependencies"].get(name), Some(version), "copy `{name}` to fuzz/manifest.toml");
    }
}
