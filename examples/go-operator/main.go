// The WebApp operator: a controller, two admission webhooks and leader election.
package main

import (
	"flag"
	"os"

	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
)

func main() {
	leaderElect := flag.Bool("leader-elect", false, "reconcile only while holding the Lease")
	flag.Parse()
	ctrl.SetLogger(zap.New())

	if err := run(*leaderElect); err != nil {
		ctrl.Log.Error(err, "the operator stopped")
		os.Exit(1)
	}
}

func run(leaderElect bool) error {
	addToScheme(scheme.Scheme)
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		HealthProbeBindAddress:        ":8081",
		LeaderElection:                leaderElect,
		LeaderElectionID:              "webapps.example.com",
		LeaderElectionReleaseOnCancel: true,
	})
	if err != nil {
		return err
	}
	if err := (webAppReconciler{manager.GetClient()}).setupWithManager(manager); err != nil {
		return err
	}
	webhooks := ctrl.NewWebhookManagedBy(manager, &WebApp{}).WithDefaulter(webAppWebhook{}).WithValidator(webAppWebhook{})
	if err := webhooks.Complete(); err != nil {
		return err
	}
	if err := manager.AddReadyzCheck("webhooks", manager.GetWebhookServer().StartedChecker()); err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}
