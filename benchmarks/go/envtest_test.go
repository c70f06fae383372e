// The baseline: tests as a kubebuilder project has them, on envtest and Gomega, with the manager in the same process.
// It is compiled together with a copy of examples/go-operator.
package main

import (
	"fmt"
	"io"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

const (
	scenarios = 50
	timeout   = 10 * time.Second
	interval  = 250 * time.Millisecond
)

func TestOne(t *testing.T) {
	g := NewWithT(t)
	_, kube := start(t, &envtest.Environment{})

	settings := &corev1.ConfigMap{ObjectMeta: inNewNamespace(t, kube), Data: map[string]string{"a": "1"}}
	g.Expect(kube.Create(t.Context(), settings)).To(Succeed())

	g.Eventually(read(t, kube, settings), timeout, interval).Should(HaveField("Data", HaveKeyWithValue("a", "1")))
}

func TestScenarios(t *testing.T) {
	addToScheme(scheme.Scheme)
	environment := &envtest.Environment{
		CRDDirectoryPaths:     []string{"config/crd.yaml"},
		WebhookInstallOptions: envtest.WebhookInstallOptions{Paths: []string{"config/webhooks.yaml"}},
	}
	config, kube := start(t, environment)
	runManager(t, config, environment.WebhookInstallOptions)

	for number := range scenarios {
		t.Run(fmt.Sprint(number), func(t *testing.T) {
			g := NewWithT(t)
			app := &WebApp{ObjectMeta: inNewNamespace(t, kube), Spec: WebAppSpec{Image: "shop:1.0"}}
			g.Expect(kube.Create(t.Context(), app)).To(Succeed())

			deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: app.Namespace, Name: app.Name}}
			g.Eventually(read(t, kube, deployment), timeout, interval).
				Should(HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(1))))
			g.Eventually(read(t, kube, app), timeout, interval).
				Should(HaveField("Status.ObservedGeneration", BeEquivalentTo(1)))
		})
	}
}

func start(t *testing.T, environment *envtest.Environment) (*rest.Config, client.Client) {
	g := NewWithT(t)
	ctrl.SetLogger(zap.New(zap.WriteTo(io.Discard)))
	config, err := environment.Start()
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(environment.Stop()).To(Succeed()) })
	kube, err := client.New(config, client.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	return config, kube
}

func runManager(t *testing.T, config *rest.Config, local envtest.WebhookInstallOptions) {
	g := NewWithT(t)
	server := webhook.NewServer(webhook.Options{
		Host: local.LocalServingHost, Port: local.LocalServingPort, CertDir: local.LocalServingCertDir,
	})
	manager, err := ctrl.NewManager(config, ctrl.Options{WebhookServer: server, Metrics: metrics.Options{BindAddress: "0"}})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(webAppReconciler{manager.GetClient()}.setupWithManager(manager)).To(Succeed())
	webhooks := ctrl.NewWebhookManagedBy(manager, &WebApp{}).WithDefaulter(webAppWebhook{}).WithValidator(webAppWebhook{})
	g.Expect(webhooks.Complete()).To(Succeed())

	stopped := make(chan error)
	go func() { stopped <- manager.Start(t.Context()) }()
	t.Cleanup(func() { g.Expect(<-stopped).To(Succeed()) })
	g.Eventually(func() error { return server.StartedChecker()(nil) }, timeout).Should(Succeed())
}

func inNewNamespace(t *testing.T, kube client.Client) metav1.ObjectMeta {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	NewWithT(t).Expect(kube.Create(t.Context(), namespace)).To(Succeed())
	return metav1.ObjectMeta{Namespace: namespace.Name, Name: "shop"}
}

func read(t *testing.T, kube client.Client, object client.Object) func() (client.Object, error) {
	return func() (client.Object, error) {
		return object, kube.Get(t.Context(), client.ObjectKeyFromObject(object), object)
	}
}
