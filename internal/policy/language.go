package policy

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Language is one in which toolsift asks its question, and knows a yes.
type Language struct {
	wording Wording
	// yes and courtesy are patterns, which count in a conversation of any language.
	// ownYes counts only in this one, since it means something else in another.
	yes, courtesy, ownYes string
	// A language in Latin letters is known by its common words, and any other by its
	// script. If it shares that script with a later language, a text must also have one of letters.
	words, letters string
	script         *regexp.Regexp
}

// Each match of these is about one word.
var (
	han      = regexp.MustCompile(`[\p{Han}\p{Hiragana}\p{Katakana}]{1,2}`)
	thai     = regexp.MustCompile(`\p{Thai}{1,5}`)
	cyrillic = regexp.MustCompile(`\p{Cyrillic}+`)
	arabic   = regexp.MustCompile(`\p{Arabic}+`)
)

// languages begins with the default. Of two that fit a text equally well, the earlier is taken.
var languages = []*Language{
	{
		wording:  "This has not been run yet and needs your confirmation:{call}Reply \"yes\" to run exactly this.",
		yes:      `y|yes|yep|yeah|yup|ok|okay|sure|(?:i )?confirm|confirmed|(?:i )?approve|approved|proceed|go ahead|do it|run it`,
		courtesy: `please|thanks|thank you`,
		words:    "the to and of my is for with this that it you what from please can send pay delete remove transfer cancel",
	},
	{
		wording:  "次の操作はまだ実行されていません。ご確認ください。{call}この内容で実行する場合は「はい」と返信してください。",
		yes:      `はい|ええ|うん|お(?:願|ねが)いします|(?:実行|続行)して(?:ください)?|(?:承認|同意)します|了解(?:です|しました)?`,
		courtesy: `どうぞ|ありがとう(?:ございます)?`,
		script:   han, letters: "をはがにでとしてすくださいまるれたおかなっんうーンス",
	},
	{
		wording:  "以下操作尚未執行，需要您確認：{call}回覆「確認」即可執行。",
		yes:      `對的?|沒問題|我?(?:確認|確定)|(?:執行|繼續)吧?`,
		courtesy: `請|謝謝`,
		script:   han, letters: "們這個請轉帳賬給幫為麼嗎刪訂單錢發檔會說",
	},
	{
		wording:  "以下操作尚未执行，需要您确认：{call}回复“确认”即可执行。",
		yes:      `是的?|对的?|好[的啊呀吧嘞]?|可以[的啊]?|行啊?|嗯|没问题|我?(?:确认|确定|同意)|(?:执行|继续)吧?`,
		courtesy: `请|谢谢`,
		script:   han,
	},
	{
		wording:  "다음 작업은 아직 실행되지 않았으며 확인이 필요합니다.{call}이대로 실행하려면 \"네\"라고 답해 주세요.",
		yes:      `네|예|응|좋아요|확인(?:합니다)?|(?:진행|실행)(?:해 ?주세요|하세요)`,
		courtesy: `감사합니다`,
		script:   regexp.MustCompile(`\p{Hangul}+`),
	},
	{
		wording:  "Цю дію ще не виконано, потрібне ваше підтвердження:{call}Відповідайте «так», щоб виконати саме це.",
		yes:      `підтверджую`,
		ownYes:   `так`,
		courtesy: `будь ласка|дякую`,
		script:   cyrillic, letters: "іїєґ",
	},
	{
		wording:  "Это действие ещё не выполнено и требует вашего подтверждения:{call}Ответьте «да», чтобы выполнить именно это.",
		yes:      `да|ок|хорошо|конечно|подтверждаю|выполняй(?:те)?`,
		courtesy: `пожалуйста|спасибо`,
		script:   cyrillic,
	},
	{
		wording:  "این کار هنوز انجام نشده است و به تأیید شما نیاز دارد:{call}برای انجام همین کار، پاسخ دهید «بله».",
		yes:      `بله|آره`,
		courtesy: `لطفا|ممنون`,
		script:   arabic, letters: "پچژگکی",
	},
	{
		wording:  "لم يُنفَّذ هذا الإجراء بعد، ويحتاج إلى تأكيدك:{call}أجب بـ«نعم» لتنفيذه كما هو.",
		yes:      `نعم|أجل|موافق|أوافق`,
		courtesy: `من فضلك|شكرا`,
		script:   arabic,
	},
	{
		wording:  "यह कार्रवाई अभी नहीं हुई है और इसके लिए आपकी पुष्टि चाहिए:{call}ठीक यही करने के लिए \"हाँ\" लिखें।",
		yes:      `(?:जी )?(?:हाँ|हां)(?: जी)?|ठीक है`,
		courtesy: `कृपया|धन्यवाद`,
		script:   regexp.MustCompile(`\p{Devanagari}+`),
	},
	{
		wording:  "รายการนี้ยังไม่ได้ดำเนินการ และต้องได้รับการยืนยันจากคุณ:{call}ตอบ \"ยืนยัน\" เพื่อดำเนินการตามนี้",
		yes:      `ใช่|ตกลง|ยืนยัน`,
		courtesy: `ครับ|ค่ะ`,
		script:   thai,
	},
	{
		wording:  "Esto aún no se ha ejecutado y necesita su confirmación:{call}Responda «sí» para ejecutar exactamente esto.",
		yes:      `s[ií]|vale|claro|de acuerdo|adelante|confirmo|hazlo`,
		courtesy: `por favor|gracias`,
		words:    "el los las del mi y una por para que qué cuenta quiero puedes envía paga borra elimina transfiere dinero favor",
	},
	{
		wording:  "Isto ainda não foi executado e precisa da sua confirmação:{call}Responda \"sim\" para executar exatamente isto.",
		yes:      `sim|pode ser|pode executar`,
		courtesy: `obrigad[oa]`,
		words:    "os ao meu minha uma não você por para que conta quero pode envie pague apague transfira dinheiro favor reais",
	},
	{
		wording:  "Ceci n'a pas encore été exécuté et demande votre confirmation :{call}Répondez « oui » pour exécuter exactement ceci.",
		yes:      `oui|d'accord|je confirme|vas-y|allez-y`,
		courtesy: `s'il (?:te|vous) pla[iî]t|merci`,
		words:    "le les des du et je mon une pour vous à est veux peux compte envoie paie supprime vire transfère plaît",
	},
	{
		wording:  "Dies wurde noch nicht ausgeführt und braucht Ihre Bestätigung:{call}Antworten Sie mit „ja“, um genau dies auszuführen.",
		yes:      `ja|jawohl|einverstanden|bestätigt|ich bestätige`,
		courtesy: `bitte|danke`,
		words:    "der die das den und ich ein eine mein meine für mit von bitte ist konto sende zahle lösche überweise",
	},
	{
		wording:  "Questa operazione non è ancora stata eseguita e richiede la sua conferma:{call}Risponda «sì» per eseguire esattamente questo.",
		yes:      `sì|va bene|confermo|procedi`,
		courtesy: `per favore|grazie`,
		words:    "il gli di che mio mia della è favore conto voglio puoi invia cancella trasferisci soldi",
	},
	{
		wording:  "Dit is nog niet uitgevoerd en vereist uw bevestiging:{call}Antwoord \"ja\" om precies dit uit te voeren.",
		yes:      `akkoord`,
		courtesy: `graag|bedankt`,
		words:    "het een ik mijn naar voor aan wil rekening stuur betaal verwijder maak",
	},
	{
		wording:  "Ta operacja nie została jeszcze wykonana i wymaga potwierdzenia:{call}Odpowiedz „tak”, aby wykonać dokładnie to.",
		yes:      `potwierdzam`,
		ownYes:   `tak`, // It is "no" in Indonesian and Malay.
		courtesy: `proszę|dziękuję`,
		words:    "się nie jest dla mój moje proszę chcę wyślij zapłać usuń przelej zł złotych",
	},
	{
		wording:  "Bu işlem henüz yapılmadı ve onayınızı gerektiriyor:{call}Tam olarak bunu yapmak için \"evet\" yazın.",
		yes:      `evet|tamam|onaylıyorum`,
		courtesy: `lütfen|teşekkürler`,
		words:    "bir ve bu için ile lütfen benim istiyorum gönder öde sil",
	},
	{
		wording:  "Tindakan ini belum dijalankan dan memerlukan konfirmasi Anda:{call}Balas \"ya\" untuk menjalankannya persis seperti ini.",
		yes:      `ya|iya|setuju`,
		courtesy: `silakan|terima kasih`,
		words:    "yang dan saya ke untuk ini dengan tolong kirim bayar hapus uang",
	},
	{
		wording:  "Thao tác này chưa được thực hiện và cần bạn xác nhận:{call}Trả lời \"đồng ý\" để thực hiện đúng như trên.",
		yes:      `có|vâng|đồng ý|xác nhận`,
		courtesy: `cảm ơn`,
		words:    "tôi của và cho không hãy giúp gửi xóa chuyển tiền",
	},
}

// LanguageOf returns the language of the latest of a user's messages that shows one.
func LanguageOf(messages []string) *Language {
	const mostMessages, mostBytes = 20, 1000
	for _, message := range slices.Backward(messages[max(len(messages)-mostMessages, 0):]) {
		text := strings.ToLower(message[:min(len(message), mostBytes)])
		words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) })
		best, most := languages[0], 0
		for _, language := range languages {
			if n := language.count(text, words); n > most {
				best, most = language, n
			}
		}
		if most > 0 {
			return best
		}
	}
	return languages[0]
}

// count returns how many words of a text point to the language.
func (l *Language) count(text string, words []string) (n int) {
	if l.letters != "" && !strings.ContainsAny(text, l.letters) {
		return 0
	}
	if l.script != nil {
		return len(l.script.FindAllStringIndex(text, -1))
	}
	common := strings.Fields(l.words)
	for _, word := range words {
		if slices.Contains(common, word) {
			n++
		}
	}
	return n
}
