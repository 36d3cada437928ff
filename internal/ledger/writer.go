package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
)

const (
	flushDelay = 150 * time.Millisecond
	retryDelay = time.Second
	batchSize  = 500
)

// schedule arranges for background work, unless some is due. The caller holds mu.
func (l *Ledger) schedule(delay time.Duration) {
	if l.timer == nil && !l.closed {
		l.timer = time.AfterFunc(delay, l.background)
	}
}

// background writes the queue and keeps reservations alive. An idle ledger runs nothing.
func (l *Ledger) background() {
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	l.noteHealth(l.use(ctx, func() error { return l.renew(ctx) }))
	l.mu.Lock()
	defer l.mu.Unlock()
	l.timer = nil
	if l.down {
		l.schedule(retryDelay)
	} else if len(l.queue)+len(l.holds) > 0 {
		l.schedule(flushDelay)
	}
}

// flush connects and writes what was queued when it began. The caller has the turn.
func (l *Ledger) flush(ctx context.Context) error {
	if err := l.db.connect(ctx); err != nil {
		return err
	}
	l.mu.Lock()
	pending := l.queue
	l.mu.Unlock()
	for len(pending) > 0 {
		n := min(len(pending), batchSize)
		if err := l.db.write(ctx, func() error { return l.db.insert(ctx, pending[:n]) }); err != nil {
			return err
		}
		pending = pending[n:]
		l.mu.Lock()
		clear(l.queue[:n])
		l.queue = l.queue[n:]
		l.mu.Unlock()
	}
	return nil
}

// insert skips a call that is already there, as after a commit whose answer was lost.
func (d *db) insert(ctx context.Context, batch []*record) error {
	sums, lists := newRollup(), map[string]string{}
	for _, r := range batch {
		added, err := d.exec(ctx, `INSERT INTO calls VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (id) DO NOTHING`,
			r.ID, r.Session, r.Start.UnixMicro(), r.tools.hash, r.awaits(), encode(r))
		if err == nil && r.reserved {
			_, err = d.exec(ctx, deleteReservation, r.ID)
		}
		if err != nil {
			return err
		}
		if added > 0 {
			sums.add(r, 1)
			lists[r.tools.hash] = r.tools.json
		}
	}
	for hash, list := range lists {
		if _, err := d.exec(ctx, `INSERT INTO tool_lists VALUES ($1, $2) ON CONFLICT (hash) DO NOTHING`, hash, list); err != nil {
			return err
		}
	}
	return sums.write(ctx, d)
}

// records returns the calls that the end of a query selects.
func (d *db) records(ctx context.Context, where string, args ...any) (records []*record, err error) {
	var id, tools, detail string
	err = d.each(ctx, `SELECT id, tools, detail FROM calls `+where, args, []any{&id, &tools, &detail}, func() error {
		r := &record{tools: &toolList{hash: tools}}
		if json.Unmarshal([]byte(detail), r) != nil || len(r.Costs) != len(r.Meters) {
			return fmt.Errorf("call %q is damaged; delete it from the table calls", id)
		}
		records = append(records, r)
		return nil
	})
	return records, err
}

// reprice gives unpriced calls the prices that are now known, for as long as more says to.
// Calls that await the same prices are tried together, so a model with none costs little.
func (l *Ledger) reprice(ctx context.Context, more func() bool) error {
	for after := ""; more(); {
		var awaits string
		err := l.db.get(ctx, `SELECT awaits FROM calls WHERE awaits > $1 ORDER BY awaits LIMIT 1`, []any{after}, &awaits)
		if err != nil || awaits == "" {
			l.repricedAt = time.Now()
			return err
		}
		sample, err := l.db.records(ctx, `WHERE awaits = $1 LIMIT 1`, awaits)
		changed := false
		if err == nil && len(sample) > 0 && sample[0].repriced(l.prices) != nil {
			err = l.db.write(ctx, func() (err error) {
				changed, err = l.repriceBatch(ctx, awaits)
				return err
			})
		}
		if err != nil {
			return err
		}
		if changed {
			l.mu.Lock()
			l.scopes.expire()
			l.mu.Unlock()
		} else {
			after = awaits
		}
	}
	return nil
}

func (l *Ledger) repriceBatch(ctx context.Context, awaits string) (changed bool, err error) {
	batch, err := l.db.records(ctx, `WHERE awaits = $1 LIMIT $2`, awaits, batchSize)
	if err != nil {
		return false, err
	}
	sums := newRollup()
	for _, old := range batch {
		r := old.repriced(l.prices)
		if r == nil {
			continue
		}
		if _, err := l.db.exec(ctx, `UPDATE calls SET awaits = $1, detail = $2 WHERE id = $3`, r.awaits(), encode(r), r.ID); err != nil {
			return false, err
		}
		sums.add(old, -1)
		sums.add(r, 1)
	}
	return len(sums.totals) > 0, sums.write(ctx, &l.db)
}

// repriceBriefly is reprice for a model call: seldom, and a little at a time.
func (l *Ledger) repriceBriefly(ctx context.Context) error {
	start := time.Now()
	if start.Sub(l.repricedAt) < time.Second {
		return nil
	}
	return l.reprice(ctx, func() bool { return time.Since(start) < patience/10 })
}
