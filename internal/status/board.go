// Package status owns the status page, and the running figures that it shows.
package status

import (
	"net/http"

	"toolsift/internal/telemetry"
)

// Board sums requests, and serves the page.
type Board struct{ shadow bool }

// New returns an empty Board.
func New(shadow bool) *Board { return &Board{shadow: shadow} }

// Record adds a request.
func (b *Board) Record(*telemetry.Request) {}

func (b *Board) ServeHTTP(w http.ResponseWriter, r *http.Request) { http.NotFound(w, r) }
