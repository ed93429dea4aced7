//! What to run on a device to get complete input. A platform adds a file to `collect/` and a row here.

#[derive(Clone, Copy)]
pub struct Collector {
    pub platform: &'static str,
    pub summary: &'static str,
    pub text: &'static str,
}

pub const COLLECTORS: &[Collector] = &[
    Collector { platform: "cumulus", summary: "A POSIX shell script", text: include_str!("../../collect/cumulus.sh") },
    Collector { platform: "eos", summary: "A list of show commands", text: include_str!("../../collect/eos.txt") },
    Collector { platform: "linux", summary: "A POSIX shell script", text: include_str!("../../collect/linux.sh") },
    Collector { platform: "windows", summary: "A PowerShell script", text: include_str!("../../collect/windows.ps1") },
    Collector { platform: "nxos", summary: "A list of show commands", text: include_str!("../../collect/nxos.txt") },
    Collector { platform: "sonic", summary: "A POSIX shell script", text: include_str!("../../collect/sonic.sh") },
];
