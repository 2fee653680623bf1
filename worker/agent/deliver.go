package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/gcfarm/gcfarm/internal/wire"
	"github.com/gcfarm/gcfarm/store/trial"
)

const (
	// headerRoom is what a message leaves of NATS's limit for its headers.
	headerRoom    = 4 << 10
	uploadTimeout = 10 * time.Minute
)

// persist repeats send until it succeeds or ctx ends, and reports which.
func (a *agent) persist(ctx context.Context, trialID string, send func() error) bool {
	for said := false; ; said = true {
		err := send()
		if err == nil {
			return true
		}
		if !said && ctx.Err() == nil {
			a.log.Warn("cannot deliver a result yet; keeping it", "trial", trialID, "error", err)
		}
		if !sleep(ctx, retryInterval) {
			return false
		}
	}
}

// deliver sends a record and its artifacts. A repeat starts over, because NATS
// may have lost what was uploaded before.
func (a *agent) deliver(ctx context.Context, job *wire.Job, record *trial.Record, dir string) error {
	result := wire.Result{Ticket: job.Ticket, Record: record}
	prefix := job.Trial + "/" + a.config.Worker.ID + "/"

	record.Artifacts = slices.DeleteFunc(record.Artifacts, func(artifact trial.Artifact) bool {
		_, err := os.Stat(filepath.Join(dir, artifact.Name))
		if err != nil {
			record.Warnings = append(record.Warnings, artifactLost(artifact.Name, err))
		}
		return err != nil
	})
	wire.LimitArtifacts(record, job.ArtifactLimit)
	for i, artifact := range record.Artifacts {
		object := prefix + "artifacts/" + artifact.Name
		err := a.upload(ctx, func(ctx context.Context, objects jetstream.ObjectStore) error {
			f, err := os.Open(filepath.Join(dir, artifact.Name))
			if err != nil {
				return err
			}
			info, err := objects.Put(ctx, jetstream.ObjectMeta{Name: object}, f)
			if err == nil {
				record.Artifacts[i].Bytes = int64(info.Size)
			}
			return errors.Join(err, f.Close())
		})
		if err != nil {
			return err
		}
		if result.Objects == nil {
			result.Objects = map[string]string{}
		}
		result.Objects[artifact.Name] = object
	}

	err := a.publish(ctx, &result)
	if !errors.Is(err, nats.ErrMaxPayload) {
		return err
	}
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	result.Record, result.RecordObject = nil, prefix+"record"
	err = a.upload(ctx, func(ctx context.Context, objects jetstream.ObjectStore) error {
		_, err := objects.PutBytes(ctx, result.RecordObject, data)
		return err
	})
	if err != nil {
		return err
	}
	return a.publish(ctx, &result)
}

func (a *agent) upload(ctx context.Context, put func(context.Context, jetstream.ObjectStore) error) error {
	ctx, cancel := wire.WhileConnected(ctx, a.nc, uploadTimeout)
	defer cancel()
	lookup, cancelLookup := context.WithTimeout(ctx, requestTimeout)
	defer cancelLookup()
	objects, err := a.js.ObjectStore(lookup, wire.ObjectBucket)
	if err != nil {
		return err
	}
	return put(ctx, objects)
}

func (a *agent) publish(ctx context.Context, result *wire.Result) error {
	data, err := wire.Encode(result)
	if err != nil {
		return err
	}
	if limit := a.nc.MaxPayload(); limit > 0 && int64(len(data)) > limit-headerRoom {
		return nats.ErrMaxPayload
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err = a.js.Publish(ctx, wire.ResultSubject, data)
	return err
}

func artifactLost(what string, err error) trial.Warning {
	return trial.Warning{Code: "artifact-lost", Message: fmt.Sprintf("the worker could not keep %s: %v", what, err)}
}
