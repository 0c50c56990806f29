//go:build unix

package main

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/jackc/pgx/v5"
)

// binaryVector returns a vector as pgvector's protocol has it, which spares the server from parsing text.
func binaryVector(v []float32) []byte {
	data, _ := binary.Append(binary.BigEndian.AppendUint32(nil, uint32(len(v))<<16), binary.BigEndian, v)
	return data
}

// An approach is a way for PostgreSQL to answer: an index on the vectors or none, and its efforts, the least first.
type approach struct {
	name, create, setting string
	efforts               []int
}

// measurePgvector loads the table by COPY, and only then builds each kind of index in turn.
// A query gets the least effort that reaches the recall.
func (r run) measurePgvector(ctx context.Context, all contest) (err error) {
	conn, stop, err := startPostgres(ctx, r.postgres, r.dir)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, stop()) }()
	execute := func(sql string) error {
		_, err := conn.Exec(ctx, sql)
		return err
	}
	err = execute(fmt.Sprintf(`CREATE EXTENSION vector;
		CREATE TABLE items (key text COLLATE "C" PRIMARY KEY, tenant text, video text, taken timestamptz, v vector(%d) STORAGE PLAIN);
		SET hnsw.iterative_scan = relaxed_order; SET ivfflat.iterative_scan = relaxed_order`, r.dim))
	if err != nil {
		return err
	}
	loading, err := timed(func() (err error) {
		for from := 0; from < r.rows && err == nil; from += batchSize {
			_, err = conn.CopyFrom(ctx, pgx.Identifier{"items"}, []string{"key", "tenant", "video", "taken", "v"},
				pgx.CopyFromSlice(min(batchSize, r.rows-from), func(i int) ([]any, error) {
					i += from
					return []any{keyOf(i), tenantOf(i), videoOf(i), timeOf(i), binaryVector(r.vectors(i, i+1).Data)}, nil
				}))
		}
		return cmp.Or(err, execute("CREATE INDEX ON items (tenant); CREATE INDEX ON items (taken)"))
	})
	if err = cmp.Or(err, execute("VACUUM ANALYZE items")); err != nil {
		return err
	}

	efforts := []int{1, 2, 3, 4, 6, 8, 10, 14, 20, 28, 40, 56, 80, 110, 160, 220, 320, 450, 640, 1000}
	lists := int(math.Sqrt(float64(r.rows)))
	for _, a := range []approach{
		{name: "no index of vectors", efforts: []int{0}},
		{"IVFFlat", fmt.Sprintf("ivfflat (v vector_cosine_ops) WITH (lists = %d)", lists), "ivfflat.probes", efforts},
		{"HNSW", "hnsw (v vector_cosine_ops)", "hnsw.ef_search", efforts[6:]},
	} {
		var building time.Duration
		if a.create != "" {
			building, err = timed(func() error {
				return execute("DROP INDEX IF EXISTS nearest; CREATE INDEX nearest ON items USING " + a.create)
			})
			if err != nil {
				return err
			}
		}
		fmt.Printf("pgvector, %s, ingest: %.0f rows/s\n", a.name, perSecond(r.rows, loading+building))
		for i, w := range all.workloads {
			var s score
			var effort int
			for _, effort = range a.efforts {
				if a.setting != "" {
					err = execute(fmt.Sprintf("SET %s = %d", a.setting, effort))
				}
				if err == nil {
					s, err = scorePostgres(ctx, conn, w, all, i)
				}
				if err != nil {
					return err
				}
				if s.recall >= targetRecall {
					break
				}
			}
			fmt.Printf("pgvector, %s, %s: %v, with effort %d\n", a.name, w.name, s, effort)
		}
	}
	return nil
}

// scorePostgres prepares the statement anew, so that it is planned for the effort that is set.
func scorePostgres(ctx context.Context, conn *pgx.Conn, w workload, all contest, i int) (score, error) {
	sql := fmt.Sprintf("SELECT key, tenant, video, taken FROM items %s ORDER BY v <=> $1 LIMIT %d", w.sql, k)
	if _, err := conn.Prepare(ctx, "nearest", sql); err != nil {
		return score{}, err
	}
	binaryFormat := []int16{pgx.BinaryFormatCode}
	s, err := searcher(func(query []float32) (found []int64, err error) {
		result := conn.PgConn().ExecPrepared(ctx, "nearest", [][]byte{binaryVector(query)}, binaryFormat, binaryFormat).Read()
		for _, row := range result.Rows {
			found = append(found, numberOf(string(row[0])))
		}
		return found, result.Err
	}).score(all.queries, all.truths[i])
	return s, cmp.Or(err, conn.Deallocate(ctx, "nearest"))
}
