package routing_test

import (
	"testing"

	"toolsift/routing"
)

func TestAvoidOutweighsTheWordsOfAnExample(t *testing.T) {
	weather := tool("weather", "查询城市的天气、气温和能见度", routing.Hints{
		Examples: []string{"北京今天天气怎么样", "北京今天适合穿什么", "今天能见度怎么样", "明天适不适合出门"},
		Avoid:    []routing.Avoid{{When: "用户询问户外运动或跑步的条件", Instead: "air_quality"}},
	})
	f := keywordsOnly(t, weather, tool("air_quality", "查询空气质量指数", routing.Hints{}))
	running := user("北京今天能见度怎么样，适不适合跑步")
	f.wantFirst("air_quality", running)
	wantAll(t, f.picked(running), "weather")
	f.wantFirst("weather", user("北京今天能见度怎么样"))
}

func TestADeclaredKeywordAlwaysSendsItsTool(t *testing.T) {
	keywords := []string{"羊毛", "折扣", "白嫖", "券", "price drops", "满减", "红包", "秒杀"}
	tools := office(append(crowd(40, 400), tool("deals", "", routing.Hints{Keywords: keywords}))...)
	for _, options := range []routing.Options{{}, with(vague{})} {
		f := newFixture(t, options, tools)
		for _, text := range []string{"双十一有啥羊毛可以薅", "有没有券啊", "Print the sales report, with any drop in price", "A sonnet on 折扣"} {
			r := f.rank(user(text))
			wantAll(t, f.names(r.Picked[:r.Confident]), "deals")
		}
		r := f.rank(user("Print the sales report, with each price"))
		wantNone(t, f.names(r.Picked[:r.Confident]), "deals")
	}
}
