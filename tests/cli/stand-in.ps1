# Runs a collector against stand-in cmdlets. They describe a Hyper-V host whose two storage vNICs are pinned to a team of
# two adapters, beside a second team for management. PowerShell's own formatter prints their objects.
param([string] $Collector, [int] $Node)

function Row([string[]] $Names, [object[]] $Values) {
    $row = [ordered]@{}
    for ($i = 0; $i -lt $Names.Count; $i++) { $row[$Names[$i]] = $Values[$i] }
    [pscustomobject]$row
}

$team = 'SLOT 2 Port 1', 'SLOT 2 Port 2'
$vnics = $team | ForEach-Object { "vSMB(storage_compute#$_)" }
$names = $team + $vnics + 'Embedded 1', 'vManagement(mgmt)'
$card = 'Mellanox ConnectX-6 Dx Adapter'
$hyperV = 'Hyper-V Virtual Ethernet Adapter'
$models = $card, "$card #2", "$hyperV #2", "$hyperV #3", 'Mellanox ConnectX-5 Adapter', $hyperV

function Get-NetAdapter {
    0..5 | ForEach-Object {
        Row Name, InterfaceDescription, ifIndex, Status, MacAddress, LinkSpeed $names[$_], $models[$_], (10 + $_), Up, "00-00-5E-00-53-$Node$_", '25 Gbps'
    }
}
function Get-NetAdapterRdma { 0..5 | ForEach-Object { Row Name, InterfaceDescription, Enabled $names[$_], $models[$_], ($_ -lt 5) } }
function Get-NetAdapterAdvancedProperty {
    $columns = 'Name', 'DisplayName', 'DisplayValue', 'RegistryKeyword', 'RegistryValue'
    foreach ($name in $team) {
        Row $columns $name, 'Jumbo Packet', 9014, '*JumboPacket', @('9014')
        Row $columns $name, 'Receive Buffers', 512, '*ReceiveBuffers', @('512')
        Row $columns $name, 'NetworkDirect Technology', RoCEv2, '*NetworkDirectTechnology', @('4')
        Row $columns $name, $null, $null, '*NetworkDirectRoCEFrameSize', @('4096')
        Row $columns $name, 'VLAN ID', 0, VlanID, @('0')
    }
}
function Get-NetIPInterface {
    2, 3, 5 | ForEach-Object {
        Row ifIndex, InterfaceAlias, AddressFamily, NlMtu, ConnectionState (10 + $_), $names[$_], IPv4, $(if ($_ -lt 5) { 9000 } else { 1500 }), Connected
    }
}
function Get-NetIPAddress {
    2, 3, 5 | ForEach-Object { Row InterfaceIndex, InterfaceAlias, IPAddress, PrefixLength (10 + $_), $names[$_], "172.22.$_.$Node", 24 }
}
function Get-NetQosPolicy {
    Row Name, Owner, NetworkProfile, Precedence, NetDirectPort, PriorityValue smb_direct, 'PowerShell / WMI', All, 127, 445, 3
}
function Get-NetQosFlowControl([string] $InterfaceAlias) {
    if ($InterfaceAlias) { return Write-Error 'There is no such setting.' }
    0..7 | ForEach-Object { Row Priority, Enabled, PolicySet, IfIndex, IfAlias $_, ($_ -eq 3), Global } | Format-Table
}
function Get-NetQosTrafficClass {
    $columns = 'Name', 'Algorithm', 'Bandwidth(%)', 'Priority', 'PolicySet'
    (Row $columns '[Default]', ETS, 50, '0-2,4-7', Global), (Row $columns SMB_Direct, ETS, 50, '3', Global) | Format-Table
}
function Get-NetQosDcbxSetting { Row Willing, PolicySet, IfIndex, IfAlias $false, Global }
function Get-NetAdapterQos {
    $capabilities = "                      Hardware     Current`nDcbxSupport         : IEEE         None"
    $policies = "Protocol  Port/Type Priority`n--------  --------- --------`nNetDirect 445       3"
    foreach ($name in $team) {
        Row Name, Enabled, Capabilities, OperationalFlowControl, OperationalClassifications $name, $true, $capabilities, 'Priority 3 Enabled', $policies
    }
    Row Name, Enabled, Capabilities 'Embedded 1', $false, $capabilities
}
function Parent([string] $Name) { "VMInternalNetworkAdapter, Name = '$Name'" }
function Get-VMNetworkAdapterVlan {
    2, 3, 5 | ForEach-Object { Row VMName, VMNetworkAdapterName, Mode, VlanList $null, $names[$_], Untagged }
}
function Get-VMNetworkAdapterIsolation {
    0, 1 | ForEach-Object {
        Row IsolationMode, AllowUntaggedTraffic, DefaultIsolationID, MultiTenantStack, ParentAdapter Vlan, $true, (711 + $_), Off, (Parent $vnics[$_])
    }
}
function Get-VMNetworkAdapterTeamMapping { 0, 1 | ForEach-Object { Row NetAdapterName, ParentAdapter $team[$_], (Parent $vnics[$_]) } | Format-List }
function Get-NetOffloadGlobalSetting { Row NetworkDirect Enabled }
function Get-SmbClientConfiguration { Row EnableMultiChannel $true }
function Get-SmbClientNetworkInterface {
    2, 3, 5 | ForEach-Object { Row InterfaceIndex, FriendlyName, RdmaCapable (10 + $_), $names[$_], ($_ -lt 5) }
}
function Get-SmbMultichannelConnection([string] $SmbInstance) {
    if ($SmbInstance -ne 'SBL') { return }
    2, 3 | ForEach-Object {
        Row ServerName, Selected, ClientInterfaceIndex, ClientRdmaCapable, ServerRdmaCapable "172.22.$_.$(3 - $Node)", $true, (10 + $_), $true, $true
    }
}
function Get-ItemProperty { Row CurrentBuild, UBR 26100, 6584 }
# Get-HotFix is left undefined, as a cmdlet that fails.

& $Collector | ForEach-Object { $_ -replace '^(# rocelint-capture 1) .*', "`$1 node$Node" }
