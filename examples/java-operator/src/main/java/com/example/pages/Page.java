package com.example.pages;

import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;

@Group("example.com")
@Version("v1")
public class Page extends CustomResource<Page.Spec, Page.Status> implements Namespaced {
  public record Spec(String html) {}

  /** {@code published} is false while a ConfigMap that is not this Page's has the name. */
  public record Status(long observedGeneration, boolean published) {}
}
