//! Sorts files into sites.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Inputs, ParsedFile, Typed, backup, devices, sites};
use crate::base::Order;
use crate::base::error::Result;
use crate::model::{Text, grouped};
use crate::network::Site;

/// In the order of their folders.
pub fn assemble(inputs: &Inputs, mut files: Vec<ParsedFile>, typed: &[Typed]) -> Result<Vec<Site>> {
    let mut unchecked = Vec::new();
    backup::drop_new_backups(&mut files, &inputs.root, &mut unchecked);
    let by_config = files.into_iter().map(|file| (std::sync::Arc::as_ptr(inputs.config(&file.location)), file));
    let mut parts = Vec::new();
    for (_, mut files) in grouped(by_config) {
        let governor = inputs.governor(&files[0].location);
        backup::drop_superseded(&mut files, &mut unchecked);
        let config = governor.unwrap_or(&inputs.root_config);
        let root = if governor.is_some() { &config.folder } else { &inputs.root };
        let splits = sites::partings(&files);
        if splits.is_empty() {
            parts.push((root.clone(), config, files));
            continue;
        }
        let mut folders: BTreeMap<PathBuf, Vec<ParsedFile>> = BTreeMap::new();
        let cabling: Vec<ParsedFile> = files.iter().filter(|file| !file.contents.cables.is_empty()).cloned().collect();
        for file in files {
            let folder = sites::site_of(&splits, &file.location).unwrap_or(root);
            folders.entry(folder.to_owned()).or_default().push(file);
        }
        for (folder, mut files) in folders {
            // A cabling file also describes the sites below its folder.
            let is_above = |file: &&ParsedFile| {
                splits.contains(&folder) && folder != file.folder() && folder.starts_with(file.folder())
            };
            files.extend(cabling.iter().filter(is_above).cloned());
            parts.push((folder, config, files));
        }
    }
    let mut by_device: FxHashMap<[Text; 2], Vec<&Typed>> = FxHashMap::default();
    for own in typed {
        by_device.entry([own.site, own.device]).or_default().push(own);
    }
    let site = |(folder, config, files): (PathBuf, _, _)| devices::site(&folder, config, files, &by_device, inputs);
    let mut sites = parts.into_par_iter().map(site).collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
    for device in sites.iter_mut().flat_map(|site| &mut site.devices) {
        let own = unchecked.iter().filter(|copy| device.files.contains(&copy.used.path));
        device.diagnostics.extend(own.map(backup::Unchecked::note));
    }
    sites.order_by_key(|site| site.name);
    Ok(sites)
}
