package main

import (
	"context"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// webAppWebhook is both the defaulting and the validating webhook.
type webAppWebhook struct{}

func (webAppWebhook) Default(_ context.Context, app *WebApp) error {
	if app.Spec.Replicas == nil {
		app.Spec.Replicas = ptr.To[int32](1)
	}
	return nil
}

func (webAppWebhook) ValidateCreate(_ context.Context, app *WebApp) (admission.Warnings, error) {
	return nil, validate(app)
}

func (webAppWebhook) ValidateUpdate(_ context.Context, _, app *WebApp) (admission.Warnings, error) {
	return nil, validate(app)
}

func (webAppWebhook) ValidateDelete(context.Context, *WebApp) (admission.Warnings, error) {
	return nil, nil
}

func validate(app *WebApp) error {
	if !strings.HasSuffix(app.Spec.Image, ":latest") {
		return nil
	}
	problem := field.Invalid(field.NewPath("spec", "image"), app.Spec.Image, "must name a version, not latest")
	return apierrors.NewInvalid(groupVersion.WithKind("WebApp").GroupKind(), app.Name, field.ErrorList{problem})
}
