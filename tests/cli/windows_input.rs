//! The forms in which Windows output and setup scripts arrive.

use crate::support::Scratch;
use crate::windows::faults;

pub const SETUP: &str = r#"<# Storage QoS.
   Disable-NetQosFlowControl -Priority 3 #>
New-NetQosPolicy "RDMA" -NetDirectPortMatchCondition 445 `
    -PriorityValue8021Action 3 | Out-Null   # SMB Direct
Invoke-Command -ComputerName $nodes -Credential hunter2 -ScriptBlock {
    Enable-NetQosFlowControl -Priority 3; Disable-NetQosFlowControl 0,1,2,4,5,6,7
    Set-NetQosDcbxSetting -Willing:$false -Confirm:$false
}
new-netqostrafficclass RDMA –pri 3 –bw 60 –tsa ETS
Enable-NetAdapterQos -Name @('SLOT 2 Port 1')
Enable-NetAdapterRdma 'SLOT 2 Port 1'
Set-NetAdapterAdvancedProperty 'SLOT 2 Port 1' -DisplayName 'VLAN ID' -DisplayValue 40
Set-NetAdapterAdvancedProperty 'SLOT 2 Port 1' -RegistryKeyword *JumboPacket -RegistryValue 9014
Set-NetAdapterAdvancedProperty 'SLOT 2 Port 1' -RegistryKeyword *NetworkDirectRoCEFrameSize -RegistryValue 4096
"#;

fn pair() -> Scratch {
    Scratch::fixture("windows")
}

/// The fixture, with a script in place of one host's output.
pub fn scripted(script: &str) -> Scratch {
    let scratch = pair();
    scratch.remove("hv1.txt").write("hv1.ps1", script);
    scratch
}

fn devices(scratch: &Scratch) -> Vec<String> {
    let report = scratch.check();
    report.json["devices"].as_array().unwrap().iter().map(|device| device["name"].as_str().unwrap().into()).collect()
}

#[track_caller]
fn assert_lossless(scratch: &Scratch) {
    let report = scratch.check();
    assert_eq!((report.verdict(), report.rules()), ("lossless", vec![]), "{report}");
    assert_eq!(devices(scratch), ["hv1", "hv2", "tor1"]);
}

#[test]
fn encodings_line_ends_and_indentation_change_nothing() {
    let text = pair().read("hv1.txt");
    let wide: Vec<u8> =
        format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let flat: String = text.lines().map(|line| format!("{}\n", line.trim())).collect();
    let [doubled, indented] = ["\n\n", "\n    "].map(|end| text.replace('\n', end));
    let dense: String = text.lines().filter(|line| !line.is_empty()).map(|line| format!("{line}\n")).collect();
    for form in [wide, flat.into(), doubled.into(), indented.into(), dense.into()] {
        assert_lossless(pair().write("hv1.txt", form));
    }
}

#[test]
fn output_needs_no_prompts_and_may_be_a_file_for_each_cmdlet() {
    let scratch = pair();
    let text = scratch.read("hv1.txt");
    let outputs = || text.split("PS C:\\> ").skip(2).map(|section| section.split_once('\n').unwrap());
    assert_lossless(scratch.write("hv1.txt", outputs().map(|(_, output)| output).collect::<String>()));
    scratch.remove("hv1.txt");
    for (command, output) in outputs() {
        scratch.write(&format!("hv1/{}.txt", command.split(' ').next().unwrap()), output);
    }
    assert_lossless(&scratch);
}

#[test]
fn one_file_may_hold_several_hosts() {
    let scratch = pair();
    let [first, second] = ["hv1.txt", "hv2.txt"].map(|file| scratch.read(file));
    scratch.remove("hv1.txt").remove("hv2.txt");
    assert_lossless(scratch.write("all.txt", format!("{first}{second}")));
    let remote = second.replace("PS C:\\> hostname\nhv2\n", "").replace("PS C:", "[hv2]: PS C:");
    assert_lossless(scratch.write("all.txt", format!("{first}{remote}")));
    let table = "PS> Invoke-Command hv1, hv2 { Get-HotFix }\nHotFixID  PSComputerName\n--------  --------------\nKB5065789 hv2\n";
    let report = scratch.write("fixes.txt", table).check();
    assert_eq!(report.findings()[0]["ports"][0]["device"], "hv2", "{report}");
}

#[test]
fn a_switch_config_may_follow_in_the_same_file() {
    let scratch = pair();
    let config = scratch.read("tor1.cfg");
    assert_lossless(scratch.remove("tor1.cfg").append("hv1.txt", &format!("\n{config}")));
}

#[test]
fn a_cut_name_finds_its_adapter() {
    let table =
        "PS> Get-NetAdapterRdma | ft Name, Enabled\nName       Enabled\n----       -------\nSLOT 2...1   False\n";
    assert_eq!(faults(pair().append("hv1.txt", table)), ["error roce-disabled"]);
}

#[test]
fn a_cut_keyword_or_value_is_not_guessed() {
    let header = "Name          RegistryKeyword RegistryValue\n----          --------------- -------------\n";
    for row in ["SLOT 2 Port 1 *NetworkDirect… {0}", "SLOT 2 Port 1 VlanID          {4…"] {
        assert_lossless(pair().append("hv1.txt", &format!("\n{header}{row}\n")));
    }
}

#[test]
fn another_cmdlets_enabled_column_is_not_rdma() {
    let table = "PS> Get-NetAdapterVmq | ft Name, InterfaceDescription, Enabled\nName          InterfaceDescription Enabled\n----          -------------------- -------\nSLOT 2 Port 1 Card                   False\n";
    assert_lossless(pair().append("hv1.txt", table));
}

#[test]
fn a_files_name_tells_its_cmdlet_where_no_prompt_does() {
    let table = "Name          InterfaceDescription Enabled\n----          -------------------- -------\nSLOT 2 Port 1 Card                   False\n";
    assert_lossless(pair().write("hv1/Get-NetAdapterVmq.txt", table));
    assert_eq!(
        faults(pair().write("hv1_Get-NetAdapterRdma.txt", table)),
        ["error roce-disabled", "warning duplicate-device"]
    );
}

#[test]
fn an_adapter_that_windows_does_not_list_is_left_out() {
    let stale = "PS> Get-NetAdapterAdvancedProperty -AllProperties | fl\nName : Removed\nRegistryKeyword : *NetworkDirect\nRegistryValue : {1}\n";
    assert_lossless(pair().append("hv1.txt", stale));
}

#[test]
fn translated_flow_control_is_unread() {
    assert_eq!(
        faults(pair().replace("hv1.txt", "Priority 3 Enabled", "Priorität 3 aktiviert")),
        ["warning unread-line"]
    );
}

#[test]
fn advanced_properties_may_be_json() {
    let json = "{\n  \"Name\":  \"SLOT 2 Port 1\",\n  \"RegistryKeyword\":  \"VlanID\",\n  \"RegistryValue\":  [\n    \"41\"\n  ]\n}";
    for text in [json.to_owned(), format!("[\n{json}\n]")] {
        assert_eq!(
            faults(pair().write("hv1/Get-NetAdapterAdvancedProperty.json", text)),
            ["error vlan-not-carried", "warning duplicate-device"]
        );
    }
}

#[test]
fn a_script_alone_is_the_state_that_it_would_produce() {
    assert_lossless(&scripted(SETUP));
    let scratch = scripted(&SETUP.replace("Action 3", "Action 4"));
    assert_eq!(faults(&scratch), ["error marking-not-lossless"]);
}

#[test]
fn a_variable_is_unknown() {
    for (old, new) in
        [("Action 3", "Action $priority"), ("-Priority 3;", "-Priority $priority;"), ("Value 40", "Value <ID>")]
    {
        let scratch = scripted(&SETUP.replace(old, new));
        assert_eq!((scratch.check().verdict(), faults(&scratch)), ("unverified", vec![]), "{new}");
    }
}

#[test]
fn branches_that_undo_or_replace_the_setup_are_not_run() {
    let undo = "if ($Undo) {\n  Disable-NetQosFlowControl -Priority 3\n  Remove-NetQosPolicy RDMA\n}\n";
    assert_lossless(&scripted(&format!("{SETUP}{undo}")));
    let either =
        "if ($a) { Enable-NetQosFlowControl 3 }\nelse { New-NetQosPolicy RDMA -NetDirectPort 445 -Priority 4 }\n";
    assert_lossless(&scripted(&format!("{SETUP}{either}")));
    let guarded = format!("if ($done) {{ Write-Host ok }} else {{\n{SETUP}}}\n");
    assert_lossless(&scripted(&guarded));
}

#[test]
fn a_command_that_failed_or_only_pretends_changes_nothing() {
    let failed = "PS> Disable-NetAdapterQos *\nDisable-NetAdapterQos : Access is denied.\nAt line:1 char:1\n+ Disable-NetAdapterQos *\n";
    assert_lossless(pair().append("hv1.txt", failed).append("hv1.txt", "PS> Disable-NetAdapterRdma * -WhatIf\n"));
}

#[test]
fn output_beats_a_script_that_differs() {
    assert_lossless(pair().write("hv1.ps1", SETUP));
    for (old, new) in [("Action 3", "Action 4"), ("Value 40", "Value 41"), ("bw 60", "bw 50"), ("0,1,2,4", "0,1,2,3,4")]
    {
        let report = pair().write("hv1.ps1", SETUP.replace(old, new)).check();
        assert_eq!((report.verdict(), report.rules()), ("lossless", vec!["setup-drift"]), "{new}: {report}");
    }
}

#[test]
fn impossible_values_are_refused_without_showing_other_arguments() {
    let scratch = scripted(&format!("{SETUP}Enable-NetQosFlowControl -CimSession hunter2 -Priority 8\n"));
    assert_eq!(faults(&scratch), ["error invalid-setting"]);
    assert!(!scratch.run(&["check"]).stdout.contains("hunter2"));
    let class = |share: u8| format!("{SETUP}New-NetQosTrafficClass Backup -Priority 1 -BandwidthPercentage {share}\n");
    assert_eq!(faults(&scripted(&class(40))), ["error invalid-setting"]);
    assert_lossless(&scripted(&class(39)));
}

#[test]
fn a_storage_intent_has_network_atcs_defaults() {
    let intent = "Add-NetIntent -Name Storage -Storage -AdapterName 'SLOT 2 Port 1'";
    assert_eq!(faults(&scripted(intent)), ["error vlan-not-carried"]);
    assert!(faults(&scripted(&format!("{intent} -StorageVlans 40"))).is_empty());
}

#[test]
fn other_scripts_and_tables_are_no_hosts() {
    let scratch = pair();
    scratch.write("collect.ps1", scratch.run(&["collect", "windows"]).stdout);
    scratch.write(
        "web.ps1",
        "New-NetIPAddress -InterfaceAlias Web -IPAddress 192.0.2.1 -PrefixLength 24\nNew-NetQosPolicy Backup -DSCP 8\n",
    );
    scratch.write("rules.txt", "Priority  Enabled Action\n--------  ------- ------\n3         True    Allow\n");
    scratch.write("users.txt", "PS> Get-LocalUser\nName  Enabled Description\n----  ------- -----------\nadmin True\n");
    assert_lossless(scratch.write("tool.py", "run(\"Enable-NetQosFlowControl -Priority 4\")\n"));
}

#[test]
fn a_command_among_the_rows_of_another_table_still_counts() {
    let table = "Id  ProcessName\n--  -----------\n17  worker (idle)\n";
    for lead in ["", "2) ", "17; "] {
        let script = format!("{SETUP}{table}{lead}Disable-NetQosFlowControl -Priority 3\n");
        let plain = format!("{SETUP}\n\n\nDisable-NetQosFlowControl -Priority 3\n");
        let [found, expected] =
            [script, plain].map(|text| scripted(&text).run(&["check", "--format", "concise"]).stdout);
        assert!(expected.contains("error["), "{expected}");
        assert_eq!(found, expected, "{lead}");
    }
}

#[test]
fn damaged_text_never_crashes() {
    let mut random = fastrand::Rng::with_seed(6);
    let scratch = Scratch::empty();
    let texts = [pair().read("hv1.txt"), Scratch::fixture("windows-converged").read("node1.txt"), SETUP.to_owned()];
    for number in 0..300 {
        let mut text: Vec<char> = texts[number % texts.len()].chars().collect();
        for _ in 0..text.len() / 30 {
            let place = random.usize(..text.len());
            text[place] = random.choice("  \n\n--:…存{}()|,'\"`*9".chars().collect::<Vec<_>>()).unwrap();
        }
        scratch.write(&format!("host{number}.ps1"), text.into_iter().collect::<String>());
    }
    assert!(!devices(&scratch).is_empty());
}

#[test]
fn a_log_message_ends_neither_a_record_nor_a_table() {
    let scratch = Scratch::fixture("windows");
    let (clean, capture) = (scratch.run(&["show"]).stdout, scratch.read("hv1.txt"));
    let log = "\n%SYS-5-CONFIG_I: Configured from console\n";
    let is_inside = |line: &str| line.starts_with("Owner ") || line.starts_with("2  ") || line.contains("TCP/UDP");
    let noisy = capture.lines().map(|line| line.to_owned() + if is_inside(line) { log } else { "\n" });
    scratch.write("hv1.txt", noisy.collect::<String>());
    assert_eq!(scratch.check().verdict(), "lossless");
    let words = |shown: &str| shown.replace(char::is_numeric, "");
    assert_eq!(words(&scratch.run(&["show"]).stdout), words(&clean));
}
