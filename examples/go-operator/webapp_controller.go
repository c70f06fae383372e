package main

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
)

var errNameTaken = errors.New("a Deployment of this name exists and does not belong to this WebApp")

// webAppReconciler keeps a Deployment for each WebApp, under the same name.
type webAppReconciler struct {
	client.Client
}

func (r webAppReconciler) setupWithManager(manager ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(manager).
		For(&WebApp{}).
		// By name and not by owner, so that a WebApp also learns when its name becomes free.
		Watches(&appsv1.Deployment{}, &handler.EnqueueRequestForObject{}).
		Complete(r)
}

func (r webAppReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	app := &WebApp{}
	if err := r.Get(ctx, request.NamespacedName, app); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if !app.DeletionTimestamp.IsZero() {
		return ctrl.Result{}, nil // The garbage collector deletes the Deployment.
	}

	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: app.Namespace, Name: app.Name}}
	_, err := ctrl.CreateOrUpdate(ctx, r.Client, deployment, func() error { return r.configure(deployment, app) })

	ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionFalse, Reason: "Progressing"}
	switch {
	case errors.Is(err, errNameTaken):
		ready.Reason, ready.Message = "NameTaken", err.Error()
	case err != nil:
		return ctrl.Result{}, err
	case isAvailable(deployment):
		ready.Status, ready.Reason = metav1.ConditionTrue, "Available"
	}
	return ctrl.Result{}, r.updateStatus(ctx, app, ready)
}

// configure sets the fields that the WebApp decides, and keeps those that the API server filled in.
func (r webAppReconciler) configure(deployment *appsv1.Deployment, app *WebApp) error {
	if deployment.UID != "" && !metav1.IsControlledBy(deployment, app) {
		return errNameTaken
	}
	// A name can be too long for a label's value. A UID cannot.
	labels := map[string]string{"example.com/webapp-uid": string(app.UID)}
	deployment.Spec.Selector = &metav1.LabelSelector{MatchLabels: labels}
	deployment.Spec.Replicas = app.Spec.Replicas
	template := &deployment.Spec.Template
	template.Labels = labels
	if len(template.Spec.Containers) != 1 {
		template.Spec.Containers = make([]corev1.Container, 1)
	}
	template.Spec.Containers[0].Name = "web"
	template.Spec.Containers[0].Image = app.Spec.Image
	template.Spec.Containers[0].ImagePullPolicy = corev1.PullIfNotPresent
	return ctrl.SetControllerReference(app, deployment, r.Scheme())
}

func isAvailable(deployment *appsv1.Deployment) bool {
	wanted, status := *deployment.Spec.Replicas, deployment.Status
	return status.ObservedGeneration == deployment.Generation &&
		status.UpdatedReplicas == wanted && status.AvailableReplicas == wanted
}

// updateStatus writes the status only if it has changed.
func (r webAppReconciler) updateStatus(ctx context.Context, app *WebApp, ready metav1.Condition) error {
	before := app.DeepCopy()
	ready.ObservedGeneration = app.Generation
	app.Status.ObservedGeneration = app.Generation
	meta.SetStatusCondition(&app.Status.Conditions, ready)
	if equality.Semantic.DeepEqual(before.Status, app.Status) {
		return nil
	}
	return client.IgnoreNotFound(r.Status().Update(ctx, app))
}
