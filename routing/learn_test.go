package routing_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"toolsift/routing"
	"toolsift/routing/internal/vector"
	"toolsift/routing/learning"
	"toolsift/routing/terms"
)

// bagOfWords is an embedder that gives each word a direction of its own.
type bagOfWords struct{}

func (bagOfWords) Version() string { return "bag of words" }

func (b bagOfWords) EmbedQueries(ctx context.Context, texts []string) ([][]float32, error) {
	return b.EmbedTools(ctx, texts)
}

func (bagOfWords) EmbedTools(_ context.Context, texts []string) ([][]float32, error) {
	vectors := make([][]float32, len(texts))
	for i, text := range texts {
		sum := make([]float32, 256)
		terms.Each(text, func(_ terms.Term, word string) {
			random := rand.New(rand.NewPCG(xxh3.HashString(strings.ToLower(word)), 0))
			for d := range sum {
				sum[d] += float32(random.NormFloat64())
			}
		})
		vectors[i] = vector.Unit(sum)
	}
	return vectors, nil
}

// student is a fixture that learns.
type student struct {
	fixture
	record learning.Record
}

func newStudent(t *testing.T) *student {
	return &student{fixture: newFixture(t, with(bagOfWords{}), office(crowd(60, 400)...))}
}

// watch shows a conversation in which the model makes these calls, one after another.
func (s *student) watch(request string, calls ...string) {
	conversation := []routing.Message{user(request)}
	for _, name := range calls {
		s.rank(conversation...)
		s.record = s.record.Learn(s.Lesson(conversation, []int{s.position(name)}))
		conversation = append(conversation, s.call(name), result("ok"))
	}
	s.Catalog = s.With(s.record)
}

func TestAToolLearnsTheRequestsThatItAnswers(t *testing.T) {
	s := newStudent(t)
	fresh := s.fixture
	request := user("frobnicate the quarterly widgets")
	for _, text := range []string{"frobnicate widgets", "frobnicate blue widgets", "widgets to frobnicate today"} {
		s.watch(text, "run_sql")
	}
	s.wantFirst("run_sql", request)
	wantNone(t, fresh.picked(request), "run_sql")
	s.wantFirst("order_taxi", user("order a taxi"))
}

func TestTheOrderOfCallsIsLearnt(t *testing.T) {
	s := newStudent(t)
	afterTaxi := []routing.Message{user("print the sales report"), s.call("order_taxi"), result("ok")}
	wantNone(t, s.picked(user("water plants with the garden sprinklers")), "set_thermostat")
	wantNone(t, s.picked(afterTaxi...), "count_words")
	for i := range 5 {
		s.watch(fmt.Sprint("x", i), "set_thermostat", "water_plants")
		s.watch(fmt.Sprint("y", i), "order_taxi", "count_words")
	}
	if got := s.reason("set_thermostat", user("water plants with the garden sprinklers")); got != "often called with water_plants" {
		t.Errorf("the reason is %q", got)
	}
	if got := s.reason("count_words", afterTaxi...); got != "often called after order_taxi" {
		t.Errorf("the reason is %q", got)
	}
}

func TestLearningCannotLockOutTheRightTool(t *testing.T) {
	s := newStudent(t)
	for i := range 300 {
		s.watch(fmt.Sprint("order a taxi ", i), fmt.Sprint("report", i%12))
	}
	wantAll(t, s.picked(user("order a taxi")), "order_taxi")
}

func TestOneConversationTeachesLittle(t *testing.T) {
	s := newStudent(t)
	for range 50 {
		s.watch("order a taxi", slices.Repeat([]string{"run_sql"}, 20)...)
	}
	if s.record.Lessons != 1 {
		t.Errorf("a conversation that loops and is repeated made %d lessons", s.record.Lessons)
	}
	s.wantFirst("order_taxi", user("order a taxi"))
}

func TestAPastWithoutRepeatsChangesNothing(t *testing.T) {
	s := newStudent(t)
	request := user("frobnicate widgets, and order a taxi")
	before := s.picked(request)
	for i := range 40 {
		s.watch("frobnicate widgets", fmt.Sprint("report", i))
	}
	if after := s.picked(request); !slices.Equal(after, before) {
		t.Errorf("picked %v, and before %v", after, before)
	}
}
