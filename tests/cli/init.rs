//! `rocelint init`.

use crate::support::Scratch;

fn init(scratch: &Scratch) -> toml::Table {
    let run = scratch.run(&["init"]);
    assert_eq!(run.code, 0, "{run}");
    scratch.read("rocelint.toml").parse().unwrap()
}

fn intent(lines: &str) -> toml::Table {
    format!("[intent]\n{lines}").parse().unwrap()
}

#[test]
fn it_writes_what_the_fabric_does() {
    let expected = intent("mode = 'lossless'\ndscp = 26\npriority = 3\ncnp-dscp = 48\nrdma-mtu = 4096");
    assert_eq!(init(&Scratch::fixture("pair")), expected);
}

#[test]
fn windows_hosts_give_a_pcp() {
    assert_eq!(init(&Scratch::fixture("windows")), intent("mode = 'lossless'\npcp = 3\npriority = 3\nrdma-mtu = 4096"));
}

#[test]
fn it_adds_no_finding() {
    for name in ["pair", "clos", "storage", "vxlan", "wrong-priority"] {
        let scratch = Scratch::fixture(name);
        scratch.write("rocelint.toml", "").remove("rocelint.toml");
        let before = scratch.check();
        init(&scratch);
        let after = scratch.check();
        assert!(after.rules().iter().all(|rule| before.rules().contains(rule)), "{name}: {before}\n{after}");
        assert!(before.verdict() == after.verdict() || before.verdict() == "unverified", "{name}: {after}");
    }
}

#[test]
fn switches_alone_do_not_vouch_for_hosts() {
    let scratch = Scratch::fixture("pair");
    scratch.remove("gpu1.txt").remove("gpu2.txt");
    assert_eq!(init(&scratch), intent("mode = 'lossless'\npriority = 3"));
    assert_eq!(scratch.check().verdict(), "unverified");
}

#[test]
fn a_value_that_hosts_differ_on_is_commented_out() {
    let scratch = Scratch::fixture("pair");
    scratch.replace("gpu2.txt", "tclass=106", "tclass=98").replace("gpu2.txt", "\n106\n", "\n98\n");
    assert!(init(&scratch)["intent"].get("dscp").is_none());
    assert!(scratch.read("rocelint.toml").contains("devices differ"));
}

#[test]
fn a_filled_in_stub_links_its_nic() {
    let scratch = Scratch::empty();
    let pair = Scratch::fixture("pair");
    scratch.write("a.txt", pair.read("gpu1.txt")).write("b.txt", pair.read("gpu2.txt"));
    init(&scratch);
    let stub = "# [[link]]\n# a = \"gpu1:ens5np0\"\n# b = \"SWITCH:PORT\"";
    scratch.replace("rocelint.toml", stub, &stub.replace("# ", "").replace("SWITCH:PORT", "gpu2:ens5np0"));
    assert_eq!(scratch.check().json["links"][0]["source"], "config");
}

#[test]
fn every_commented_example_is_valid() {
    let scratch = Scratch::empty();
    assert_eq!(init(&scratch), intent(""));
    let text = scratch.read("rocelint.toml");
    let examples = text.lines().map(|line| line.strip_prefix("# ").unwrap_or(line));
    let examples: Vec<&str> = examples.filter(|line| line.starts_with('[') || line.contains(" = ")).collect();
    assert!(examples.contains(&"[[require]]"));
    let run = Scratch::fixture("pair").write("rocelint.toml", examples.join("\n")).run(&["check"]);
    assert_ne!(run.code, 2, "{run}");
}

#[test]
fn it_never_overwrites_or_splits_a_site() {
    let scratch = Scratch::fixture("storage");
    let before = scratch.files();
    for args in [&["init"][..], &["init", "nas1"], &["init", "--output", "tor1.cfg"], &["init", "tor1.cfg"]] {
        let run = scratch.run(args);
        assert_eq!(run.code, 2, "{args:?}: {run}");
    }
    assert_eq!(scratch.files(), before);
}
