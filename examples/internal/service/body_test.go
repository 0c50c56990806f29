package service

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

func TestABodyIsNotReadUntilThereIsMemoryForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bodies := NewBodyReader(4)
		post := func(text string, declared int64) (status, unread int, release func()) {
			source := strings.NewReader(text)
			r := httptest.NewRequest("POST", "/", source)
			r.ContentLength = declared
			body, release, err := bodies.Read(httptest.NewRecorder(), r)
			if err != nil {
				return StatusOf(err), source.Len(), nil
			}
			require.Equal(t, text, string(body))
			return http.StatusOK, source.Len(), release
		}
		expect := func(wantStatus, wantUnread int, text string, declared int64) func() {
			status, unread, release := post(text, declared)
			require.Equal(t, []int{wantStatus, wantUnread}, []int{status, unread}, text)
			return release
		}
		// Neither failures nor short bodies keep any memory.
		expect(413, 5, "large", 5)
		expect(413, 0, "large", -1)
		expect(400, 0, "cut", 4)
		expect(200, 0, "a", -1)()

		var release func()
		for range bodiesAtOnce {
			release = expect(200, 0, "full", 4)
		}
		expect(503, 4, "late", 4)
		expect(503, 1, "a", -1)
		go func() {
			synctest.Wait()
			release()
		}()
		expect(200, 0, "next", 4)
	})
}
