package com.example.pages;

import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.javaoperatorsdk.operator.api.config.informer.InformerEventSourceConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.EventSourceContext;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.processing.event.ResourceID;
import io.javaoperatorsdk.operator.processing.event.source.EventSource;
import io.javaoperatorsdk.operator.processing.event.source.informer.InformerEventSource;
import io.javaoperatorsdk.operator.processing.retry.GradualRetry;
import java.util.List;
import java.util.Map;
import java.util.Set;

@ControllerConfiguration
@GradualRetry(initialInterval = 100, maxInterval = 10_000, maxAttempts = -1) // By default the SDK gives up after five.
public class PageReconciler implements Reconciler<Page> {

  @Override
  public List<EventSource<?, Page>> prepareEventSources(EventSourceContext<Page> context) {
    // By name and not by owner, so that a Page also learns when its name becomes free.
    var configMaps =
        InformerEventSourceConfiguration.from(ConfigMap.class, Page.class)
            .withSecondaryToPrimaryMapper(configMap -> Set.of(ResourceID.fromResource(configMap)))
            .build();
    return List.of(new InformerEventSource<>(configMaps, context));
  }

  @Override
  public UpdateControl<Page> reconcile(Page page, Context<Page> context) {
    var status = new Page.Status(page.getMetadata().getGeneration(), publish(page, context.getClient()));
    if (status.equals(page.getStatus())) {
      return UpdateControl.noUpdate();
    }
    var patch = new Page();
    patch.setMetadata(identityOf(page).build());
    patch.setStatus(status);
    return UpdateControl.patchStatus(patch);
  }

  /** Creates or corrects the Page's ConfigMap. Returns false if the name is taken. */
  private static boolean publish(Page page, KubernetesClient client) {
    var data = Map.of("index.html", page.getSpec().html());
    var wanted = new ConfigMapBuilder().withMetadata(identityOf(page).build()).withData(data).build();
    var found = client.resource(wanted).get();
    if (found == null) {
      wanted.addOwnerReference(page).setController(true);
      client.resource(wanted).create();
    } else if (!found.hasOwnerReferenceFor(page)) {
      return false;
    } else if (!data.equals(found.getData())) {
      found.setData(data);
      client.resource(found).update();
    }
    return true;
  }

  private static ObjectMetaBuilder identityOf(Page page) {
    var metadata = page.getMetadata();
    return new ObjectMetaBuilder().withNamespace(metadata.getNamespace()).withName(metadata.getName());
  }
}
