package demo

// officeTools are the tools of everyone else at the company.
func officeTools() []tool {
	var (
		channel  = text("channel", "The channel, such as #general")
		mail     = text("message_id", "The id of the email")
		event    = text("event_id", "The id of the event")
		start    = text("start", "When it begins, in ISO 8601")
		minutes  = integer("minutes", "How long it lasts")
		guests   = list("attendees", "Email addresses of the attendees")
		document = text("document_id", "The id of the document")
		sheet    = text("spreadsheet_id", "The id of the spreadsheet")
		account  = text("account_id", "The id of the customer's account")
		deal     = text("deal_id", "The id of the deal")
		invoice  = text("invoice_id", "The number of the invoice, such as INV-1001")
		cents    = integer("amount_cents", "The amount, in the currency's smallest unit")
		ticket   = text("ticket_id", "The id of the support ticket")
		order    = text("order_id", "The id of the order")
		sku      = text("sku", "The product's stock-keeping unit")
		city     = text("city", "The name of the city")
		date     = text("date", "The day, as YYYY-MM-DD")
	)
	return []tool{
		define("chat_post_message", "Post a message to a chat channel, or reply in a thread.", channel, body).with(text("thread_id", "The thread to reply in")),
		define("chat_send_direct_message", "Send a private chat message to one colleague.", person, body),
		define("chat_search_messages", "Search the chat history of the channels that the user can read.", query).with(channel, since, limit),
		define("chat_create_channel", "Create a chat channel and invite its first members.", channel).with(list("members", "Email addresses to invite"), flag("private", "Hide it from non-members")),
		define("chat_set_reminder", "Set a reminder that arrives as a chat message.", body, text("at", "When to remind, in ISO 8601")),

		define("mail_search", "Search the user's mailbox by sender, subject or text.", query).with(flag("unread", "Only unread emails"), since, limit),
		define("mail_read", "Read an email with the names of its attachments.", mail),
		define("mail_send", "Send an email from the user's address.", list("to", "The recipients' addresses"), text("subject", "The subject line"), body).with(list("cc", "Addresses to copy")),
		define("mail_reply", "Reply to an email in its thread.", mail, body).with(flag("reply_all", "Include every recipient")),
		define("mail_archive", "Move an email out of the inbox.", mail),

		define("calendar_list_events", "List the meetings and other events in the user's calendar.", since, until),
		define("calendar_find_free_time", "Find slots in which all attendees are free.", guests, minutes).with(since, until),
		define("calendar_create_event", "Schedule a meeting, and invite its attendees.", title, start, minutes).with(guests, text("location", "A room or an address")),
		define("calendar_move_event", "Reschedule an event, and notify its attendees.", event, start),
		define("calendar_cancel_event", "Cancel an event, and notify its attendees.", event).with(reason),
		define("calendar_book_room", "Reserve a conference room for an event.", event).with(integer("seats", "The least capacity")),

		define("docs_search", "Search the company's wiki and shared documents.", query).with(limit),
		define("docs_read", "Read a document as Markdown.", document),
		define("docs_create", "Create a document in the wiki.", title, body).with(text("folder", "Where to put it")),
		define("docs_share", "Give a colleague access to a document.", document, person, choice("role", "viewer", "commenter", "editor")),
		define("sheets_read_range", "Read a range of cells from a spreadsheet.", sheet, text("range", "The cells, such as Sheet1!A1:D20")),
		define("sheets_append_row", "Add a row after the last one of a spreadsheet.", sheet, list("values", "The cells, from left to right")),

		define("crm_search_accounts", "Find customer accounts by company name or domain.", query).with(limit),
		define("crm_get_account", "Get a customer account with its owner, plan and contacts.", account),
		define("crm_create_lead", "Record a sales lead.", text("company", "The name of the company"), text("email", "The contact's address")).with(text("source", "Where the lead came from")),
		define("crm_list_deals", "List the open deals of the sales pipeline by closing date.").with(account, limit),
		define("crm_update_deal", "Move a deal to another stage, or change its value.", deal).with(choice("stage", "qualified", "proposal", "won", "lost"), cents),
		define("crm_log_activity", "Add notes on a sales call or a visit to an account.", account, body),

		define("billing_list_invoices", "List a customer's invoices with their totals and due dates.", account).with(choice("status", "draft", "open", "paid", "overdue"), limit),
		define("billing_get_invoice", "Get an invoice with its lines, taxes and payments.", invoice),
		define("billing_create_invoice", "Draft an invoice for a customer.", account, cents, text("memo", "What it is for")).with(integer("due_days", "Days until it is due")),
		define("billing_refund_payment", "Refund the payment of an invoice, in full or in part.", invoice, choice("reason", "duplicate", "fraud", "customer_request")).with(cents),
		define("billing_change_plan", "Upgrade or downgrade a customer's subscription.", account, choice("plan", "starter", "team", "enterprise")).with(flag("prorate", "Charge the difference at once")),
		define("billing_cancel_subscription", "End a customer's subscription when its period ends.", account).with(reason),
		define("billing_apply_coupon", "Apply a discount code to a customer's subscription.", account, text("code", "The coupon's code")),

		define("support_search_tickets", "Search the help desk's tickets.", query).with(account, choice("status", "new", "pending", "solved"), limit),
		define("support_get_ticket", "Get a support ticket with its whole conversation.", ticket),
		define("support_reply", "Answer the customer in a support ticket.", ticket, body).with(flag("internal", "Hide it from the customer")),
		define("support_escalate_ticket", "Hand a support ticket to second-level support.", ticket, reason),
		define("support_close_ticket", "Mark a support ticket as solved.", ticket),

		define("shop_get_order", "Get an order with its items, total and delivery address.", order),
		define("shop_track_shipment", "Get the carrier's latest scan of an order's parcel, and its expected arrival.", order),
		define("shop_cancel_order", "Cancel an order that has not shipped.", order).with(reason),
		define("shop_create_return", "Start the return of an item, and issue a shipping label.", order, sku).with(reason),
		define("shop_check_stock", "Get how many units of a product each warehouse holds.", sku),

		define("hr_find_employee", "Look up a colleague's role, team, manager and time zone.", query),
		define("hr_get_leave_balance", "Get the user's remaining days of vacation and sick leave."),
		define("hr_request_leave", "Ask the user's manager for time off.", date, integer("days", "How many working days"), choice("type", "vacation", "sick", "parental")),
		define("hr_get_payslip", "Get the user's payslip for a month.", text("month", "The month, as YYYY-MM")),
		define("hr_submit_expense", "Submit an expense for reimbursement.", cents, text("currency", "An ISO 4217 code"), choice("category", "travel", "meals", "equipment")).with(text("receipt_url", "A link to the receipt")),

		define("it_reset_password", "Send a colleague a link to choose a new password.", person),
		define("it_request_access", "Ask for access to an internal application.", text("application", "The name of the application"), reason),
		define("it_lock_device", "Lock a lost or stolen laptop or phone remotely.", text("serial", "The device's serial number")),

		define("travel_search_flights", "Search for flights between two airports.", text("origin", "An IATA code"), text("destination", "An IATA code"), date).with(choice("cabin", "economy", "business")),
		define("travel_book_flight", "Book a seat on a flight with the company's card.", text("offer_id", "An offer from a flight search"), person),
		define("travel_search_hotels", "Search for hotels within the travel policy's nightly rate.", city, date, integer("nights", "The length of the stay")),
		define("travel_book_hotel", "Book a hotel room with the company's card.", text("offer_id", "An offer from a hotel search"), person),
		define("travel_get_weather", "Get the weather forecast for a city.", city).with(date),

		define("analytics_get_traffic", "Get a website's visitors and page views by day.", since).with(until, text("path", "Only this page")),
		define("analytics_get_funnel", "Get the conversion rate between product events.", list("steps", "The events, in order"), since).with(until),
		define("analytics_get_retention", "Get the share of each weekly cohort of sign-ups that is still active.", since),
		define("analytics_get_experiment", "Get the results of an A/B test with their confidence intervals.", text("experiment", "The key of the experiment")),
	}
}
