//! What PowerShell commands act on, and what they leave unknown.

use crate::support::Scratch;
use crate::windows::{faults, mend};
use crate::windows_input::{SETUP, scripted};

const INTENT: &str = "Add-NetIntent -Name Storage -Storage -AdapterName 'SLOT 2 Port 1'";

fn pair() -> Scratch {
    Scratch::fixture("windows")
}

/// The verdict, followed by any errors and warnings.
fn outcome(scratch: &Scratch) -> String {
    [vec![scratch.check().verdict().to_owned()], faults(scratch)].concat().join(", ")
}

/// The outcome of a command at the end of a healthy script.
fn after_setup(command: &str) -> String {
    outcome(&scripted(&format!("{SETUP}{command}\n")))
}

/// The outcome of a command typed below a healthy host's output.
fn after_output(command: &str) -> String {
    outcome(pair().append("hv1.txt", &format!("PS C:\\> {command}\nPS C:\\> \n")))
}

#[test]
fn a_plain_filter_picks_its_adapters() {
    for (filter, takes_storage) in [
        ("Where-Object Name -like 'Mgmt*'", false),
        ("? Name -notlike 'SLOT*'", false),
        ("where { $_.Name -eq 'Management' }", false),
        ("? Name -match 'slot 2'", true),
        ("Where-Object {$_.Name -ne 'Management'}", true),
        ("? -Property Name -like 'SLOT*'", true),
    ] {
        let command = format!("Get-NetAdapter | {filter} | Disable-NetAdapterRdma");
        let expected = if takes_storage { "broken, error roce-disabled" } else { "lossless" };
        assert_eq!([after_setup(&command), after_output(&command)], [expected; 2], "{filter}");
    }
}

#[test]
fn a_description_decides_only_where_it_is_shown() {
    let command = "Disable-NetAdapterRdma -InterfaceDescription 'Intel*'";
    assert_eq!([after_setup(command), after_output(command)], ["unverified", "lossless"]);
    assert_eq!(after_output(&command.replace("Intel", "Mell")), "broken, error roce-disabled");
}

#[test]
fn an_unknown_target_or_value_makes_the_setting_unknown() {
    for command in [
        "Disable-NetAdapterRdma -Name $mgmt",
        "$mgmt | Disable-NetAdapterQos",
        "Disable-NetAdapterRdma 'SLOT ? Port 1'",
        "Get-NetAdapter | Where-Object {$_.LinkSpeed -eq '1 Gbps'} | Disable-NetAdapterQos",
        "Get-NetAdapter | ? { -not ($_.Name -like 'SLOT*') } | Disable-NetAdapterRdma",
        "Get-NetAdapter | ? { $_.Name -like 'SLOT*' -and $_.Status -ne 'Up' } | Disable-NetAdapterRdma",
        "Set-NetAdapterAdvancedProperty -Name $mgmt -RegistryKeyword VlanID -RegistryValue 10",
        "Set-NetAdapterAdvancedProperty -Name $mgmt -RegistryKeyword *NetworkDirect -RegistryValue 0",
        "Set-NetAdapterAdvancedProperty 'SLOT 2 Port 1' -RegistryKeyword $key -RegistryValue 0",
        "Reset-NetAdapterAdvancedProperty 'SLOT 2 Port 1' -DisplayName 'VLAN ID'",
        "Set-ItemProperty -Path $key -Name VlanID -Value 10",
        "Set-NetAdapterRdma 'SLOT 2 Port 1' -Enabled $wanted",
        "Disable-NetQosFlowControl -Priority 3 -InterfaceAlias $mgmt",
        "Get-NetQosFlowControl | ? Priority -ne 3 | Disable-NetQosFlowControl",
        "Remove-NetQosPolicy $old",
        "Set-NetQosPolicy $other -PriorityValue8021Action 5",
        "Set-NetIntent -Name Storage -QosPolicyOverrides $qos",
        "Set-NetIntent -Name Storage -StorageVlans 41",
    ] {
        assert_eq!([after_setup(command), after_output(command)], ["unverified"; 2], "{command}");
    }
}

#[test]
fn an_unknown_target_neither_mends_a_fault_nor_unsettles_the_same_value() {
    assert_eq!(after_setup("Enable-NetAdapterQos $other"), "lossless");
    let off = "Disable-NetAdapterQos 'SLOT 2 Port 1'";
    assert_eq!(after_setup(&format!("{off}\nEnable-NetAdapterQos $other")), "unverified");
    let elsewhere = format!("{off}\nGet-NetAdapter | ? Name -like 'Mgmt*' | Enable-NetAdapterQos");
    assert_eq!(after_setup(&elsewhere), "broken, error adapter-qos-off");
    assert_eq!(after_setup("Disable-NetAdapterRdma $mgmt\nEnable-NetAdapterRdma 'SLOT 2 Port 1'"), "lossless");
    assert_eq!(outcome(pair().write("hv1.ps1", format!("{SETUP}Disable-NetAdapterRdma $mgmt\n"))), "lossless");
}

#[test]
fn a_script_that_names_no_adapter_is_not_blamed_for_another_ones_settings() {
    for name in ["$storage", "'SMB*'"] {
        let script = SETUP.replace("'SLOT 2 Port 1'", name);
        for other in ["Disable-NetAdapterRdma $mgmt", "Disable-NetAdapterQos 'Mgmt*'"] {
            assert_eq!(outcome(scripted(&format!("{script}{other}\n")).remove("cables.csv")), "unverified", "{other}");
        }
    }
}

#[test]
fn a_piped_policy_or_property_is_changed() {
    let wrong = SETUP.replace("Action 3", "Action 4");
    for source in ["Get-NetQosPolicy RDMA", "Get-NetQosPolicy | ? Name -like 'rd*'"] {
        let script = format!("{wrong}{source} | Set-NetQosPolicy -PriorityValue8021Action 3\n");
        assert_eq!(outcome(&scripted(&script)), "lossless", "{source}");
    }
    let vlan =
        "Get-NetAdapterAdvancedProperty -RegistryKeyword VlanID | Set-NetAdapterAdvancedProperty -RegistryValue 41";
    assert_eq!(after_setup(vlan), "broken, error vlan-not-carried");
}

#[test]
fn a_changed_intent_leaves_no_stale_value() {
    assert_eq!(outcome(&scripted(&format!("{INTENT}\nSet-NetIntent -Name Storage -StorageVlans 40\n"))), "unverified");
    let moved = format!("{INTENT} -StorageVlans 40\nSet-NetIntent -Name Storage -StorageVlans 41\n");
    assert_eq!(faults(&scripted(&moved)), ["error vlan-not-carried"]);
    let scratch = scripted(&format!("{INTENT} -StorageVlans 40\n"));
    scratch.remove("hv2.txt").replace("tor1.cfg", "match cos 3", "match cos 4");
    assert_eq!(scratch.replace("tor1.cfg", "pfc-cos 3", "pfc-cos 4").check().verdict(), "broken");
    scratch.append("hv1.ps1", "Set-NetIntent -Name Storage -QosPolicyOverrides $q\n");
    assert_eq!(scratch.check().verdict(), "unverified");
}

#[test]
fn a_command_at_a_prompt_outdates_the_output_above_it() {
    assert_eq!(after_output("Disable-NetAdapterQos -Name 'SLOT 2 Port 1'"), "broken, error adapter-qos-off");
    assert_eq!(after_output("Disable-NetQosFlowControl -Priority 3"), "broken, error pause-conflict");
    let scratch = pair();
    scratch.replace_after("hv1.txt", "Get-NetAdapterRdma", "True", "False");
    assert_eq!(outcome(scratch.append("hv1.txt", "PS> Enable-NetAdapterRdma 'SLOT 2 Port 1'\n")), "lossless");
    let again = "PS> Get-NetAdapterRdma | fl Name, Enabled\nName    : SLOT 2 Port 1\nEnabled : False\n";
    assert_eq!(outcome(scratch.append("hv1.txt", again)), "broken, error roce-disabled, warning setup-drift");
}

#[test]
fn a_command_that_ran_elsewhere_or_not_at_all_outdates_nothing() {
    for command in [
        "Disable-NetAdapterQos * -CimSession hv9",
        "Invoke-Command hv9 {\n>> Disable-NetAdapterQos *\n>> }",
        "Get-Content undo.ps1\nDisable-NetAdapterQos *",
        "Disable-NetAdapterQos * -Confirm\nConfirm\n[Y] Yes  [N] No (default is \"Y\"): n",
    ] {
        assert_eq!(after_output(command), "lossless, warning setup-drift", "{command}");
    }
}

#[test]
fn a_policy_for_another_port_does_not_cover_smb_direct() {
    for port in ["455", "5445", "4420"] {
        let scratch = pair();
        scratch.replace("hv1.txt", "NetDirect 445", &format!("NetDirect {port}"));
        scratch.replace("hv1.txt", "Port  : 445", &format!("Port  : {port}"));
        assert!(mend(&scratch, "error rdma-policy-missing").starts_with("New-"));
        scratch.replace("hv1.txt", "Name           : RDMA", "Name           : SMB Direct");
        assert!(mend(&scratch, "error rdma-policy-missing").starts_with("Set-"));
    }
    assert_eq!(outcome(&scripted(&SETUP.replace("445", "455"))), "unverified, warning rdma-policy-missing");
    assert_eq!(outcome(&scripted(&SETUP.replace("445", "4420"))), "lossless");
}

#[test]
fn a_driver_that_does_not_report_rdma_or_pfc_as_running_is_unverified() {
    for (runs, pfc, verdict) in
        [("True", "True", "lossless"), ("False", "True", "unverified"), ("True", "False", "unverified")]
    {
        let list =
            format!("Get-NetAdapterRdma | fl\nName : SLOT 2 Port 1\nEnabled : True\nOperational : {runs}\nPFC : {pfc}");
        assert_eq!(after_output(&list), verdict, "{list}");
    }
    assert_eq!(outcome(pair().replace("hv1.txt", "Priority 3 Enabled", "Not Available")), "unverified");
}

#[test]
fn a_management_adapter_is_left_alone_without_the_rdma_table() {
    let scratch = Scratch::fixture("windows-converged");
    let text = scratch.read("node1.txt");
    let sections = text.split_inclusive("PS> ").filter(|section| !section.starts_with("Get-NetAdapterRdma"));
    assert_eq!(outcome(scratch.write("node1.txt", sections.collect::<String>())), "lossless");

    let pfc = "PS> Get-NetQosFlowControl\nPriority Enabled\n-------- -------\n3        True\n";
    let cards = "PS> Get-NetAdapterQos\nName : Storage\nEnabled : True\n\nName : Management\nEnabled : False\n";
    assert_eq!(outcome(Scratch::empty().write("hv1.txt", format!("{pfc}{cards}"))), "unverified");
    let neither = format!("{pfc}{}", cards.replace("True", "False"));
    assert_eq!(Scratch::empty().write("hv1.txt", neither).check().verdict(), "broken");
}
