//! The Banner operator: it publishes each Banner's text in a ConfigMap of the same name.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api, Client, CustomResource, Error, Resource, ResourceExt,
    api::{ObjectMeta, Patch, PatchParams, PostParams},
    runtime::{Controller, controller, controller::Action, reflector::ObjectRef, watcher},
};
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(CustomResource, Clone, Debug, Deserialize, Serialize)]
#[kube(group = "example.com", version = "v1", kind = "Banner", namespaced)]
#[kube(status = "BannerStatus", schema = "disabled")]
struct BannerSpec {
    text: String,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct BannerStatus {
    observed_generation: Option<i64>,
    /// False while a ConfigMap that is not this Banner's has the name.
    published: bool,
}

async fn reconcile(banner: Arc<Banner>, client: Arc<Client>) -> Result<Action, Error> {
    if banner.meta().deletion_timestamp.is_some() {
        // The garbage collector deletes the ConfigMap.
        return Ok(Action::await_change());
    }
    let namespace = banner.namespace().expect("a Banner is namespaced");
    let config_maps = Api::namespaced((*client).clone(), &namespace);
    let status = BannerStatus {
        observed_generation: banner.meta().generation,
        published: publish(&banner, &config_maps).await?,
    };
    if banner.status.as_ref() != Some(&status) {
        // The resourceVersion makes the write fail if the cached Banner is out of date.
        let patch = json!({"metadata": {"resourceVersion": banner.resource_version()}, "status": status});
        Api::<Banner>::namespaced((*client).clone(), &namespace)
            .patch_status(&banner.name_any(), &PatchParams::default(), &Patch::Merge(patch))
            .await?;
    }
    Ok(Action::await_change())
}

/// Creates or corrects the Banner's ConfigMap. Returns false if the name is taken.
async fn publish(banner: &Banner, config_maps: &Api<ConfigMap>) -> Result<bool, Error> {
    let name = banner.name_any();
    let owner = banner.controller_owner_ref(&()).expect("a stored Banner has a UID");
    let data = Some(BTreeMap::from([("text".to_owned(), banner.spec.text.clone())]));
    match config_maps.get_opt(&name).await? {
        None => {
            let metadata = ObjectMeta {
                name: Some(name),
                owner_references: Some(vec![owner]),
                ..ObjectMeta::default()
            };
            let wanted = ConfigMap {
                metadata,
                data,
                ..ConfigMap::default()
            };
            config_maps.create(&PostParams::default(), &wanted).await?;
        }
        Some(found) if found.owner_references().iter().all(|each| each.uid != owner.uid) => return Ok(false),
        Some(found) if found.data != data => {
            let wanted = ConfigMap { data, ..found };
            config_maps.replace(&name, &PostParams::default(), &wanted).await?;
        }
        Some(_) => {}
    }
    Ok(true)
}

fn retry(_: Arc<Banner>, _: &Error, _: Arc<Client>) -> Action {
    Action::requeue(Duration::from_millis(500))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let client = Client::try_default().await?;
    let config_maps = Api::<ConfigMap>::all(client.clone());
    Controller::new(Api::<Banner>::all(client.clone()), watcher::Config::default())
        // By name and not by owner, so that a Banner also learns when its name becomes free.
        .watches(config_maps, watcher::Config::default(), |config_map| {
            Some(ObjectRef::new(&config_map.name_any()).within(&config_map.namespace()?))
        })
        .shutdown_on_signal()
        .run(reconcile, retry, Arc::new(client))
        .for_each(async |result| match result {
            // Most ConfigMaps have no Banner of their name.
            Ok(_) | Err(controller::Error::ObjectNotFound(_)) => {}
            Err(error) => eprintln!("{error:?}"),
        })
        .await;
    Ok(())
}
