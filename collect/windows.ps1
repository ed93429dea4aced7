# Prints the settings that RoCE depends on, as input for rocelint. It changes nothing.
# Run it in PowerShell 5.1 or later, as administrator:
#   powershell -NoProfile -File collect.ps1 > "$env:COMPUTERNAME.txt"

# A cmdlet that is missing or fails gets a comment and no prompt, so that its silence is not read as "none".
function Show([string] $Command) {
    $output = try { & ([scriptblock]::Create($Command)) 2>&1 } catch { $_ }
    if ($output | Where-Object { $_ -is [Management.Automation.ErrorRecord] }) {
        return "# no answer: $($Command.Split(' ')[0])"
    }
    "PS> $Command"
    ($output | Out-String -Width 4096) -split '\r?\n' | ForEach-Object { $_.TrimEnd() }
}

"# rocelint-capture 1 $([Environment]::MachineName)"

# The columns are named, because the default views cut adapters' names and registry keywords.
Show 'Get-NetAdapter | Format-Table -AutoSize Name, InterfaceDescription, ifIndex, Status, MacAddress, LinkSpeed'
Show 'Get-NetAdapterRdma | Format-Table -AutoSize Name, InterfaceDescription, Enabled'
Show 'Get-NetAdapterAdvancedProperty -AllProperties | Where-Object { $_.RegistryKeyword -match ''NetworkDirect|Jumbo|FlowControl|VLAN|QOS|RoCE'' } | Format-Table -AutoSize Name, DisplayName, DisplayValue, RegistryKeyword, RegistryValue'
Show 'Get-NetIPInterface | Format-Table -AutoSize ifIndex, InterfaceAlias, AddressFamily, NlMtu, ConnectionState'
Show 'Get-NetIPAddress | Format-Table -AutoSize InterfaceIndex, InterfaceAlias, IPAddress, PrefixLength'

Show 'Get-NetQosPolicy -PolicyStore ActiveStore'
Show 'Get-NetQosFlowControl'
Show 'Get-NetQosTrafficClass'
Show 'Get-NetQosDcbxSetting'
Show 'Get-NetAdapterQos'
$withQos = try { Get-NetAdapterQos -ErrorAction Stop } catch { }
foreach ($adapter in $withQos) {
    $name = [Management.Automation.Language.CodeGeneration]::EscapeSingleQuotedStringContent($adapter.Name)
    Show "Get-NetQosFlowControl -InterfaceAlias '$name'"
    Show "Get-NetQosTrafficClass -InterfaceAlias '$name'"
    Show "Get-NetQosDcbxSetting -InterfaceAlias '$name'"
}

Show 'Get-VMNetworkAdapterVlan -ManagementOS'
Show 'Get-VMNetworkAdapterIsolation -ManagementOS'
Show 'Get-VMNetworkAdapterTeamMapping -ManagementOS'

Show 'Get-NetOffloadGlobalSetting | Format-List NetworkDirect'
Show 'Get-SmbClientConfiguration | Format-List EnableMultiChannel'
Show 'Get-SmbClientNetworkInterface | Format-Table -AutoSize InterfaceIndex, FriendlyName, RdmaCapable'
# Storage Spaces Direct has SMB instances of its own.
foreach ($instance in '', ' -SmbInstance SBL', ' -SmbInstance CSV') {
    Show "Get-SmbMultichannelConnection$instance | Format-List ServerName, Selected, ClientInterfaceIndex, ClientRdmaCapable, ServerRdmaCapable"
}

Show 'Get-HotFix | Format-Table -AutoSize HotFixID, Description'
Show 'Get-ItemProperty ''HKLM:\SOFTWARE\Microsoft\Windows NT\CurrentVersion'' | Format-List CurrentBuild, UBR'

'# end of capture'
