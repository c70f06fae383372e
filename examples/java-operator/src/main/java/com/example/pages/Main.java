package com.example.pages;

import io.javaoperatorsdk.operator.Operator;
import java.time.Duration;

/** The Page operator: it publishes each Page's HTML in a ConfigMap of the same name. */
public final class Main {
  private Main() {}

  public static void main(String[] args) {
    var operator = new Operator();
    operator.register(new PageReconciler());
    operator.installShutdownHook(Duration.ofSeconds(5));
    operator.start();
  }
}
