//! PostGIS's operators, which most dialects cut into several tokens.

use datafusion::sql::sqlparser::ast::BinaryOperator;
use datafusion::sql::sqlparser::parser::Parser;
use datafusion::sql::sqlparser::tokenizer::Token;

const DISTANCE: &str = "<->";

/// Those that sqlparser lacks in some dialect.
const OPERATORS: [&str; 18] = [
    "<<->>", DISTANCE, "<#>", "<<|", "<<@", "|>>", "|&>", "|=|", "&&&", "&<|", "&<", "&>", "&/&",
    "~==", "~=", "~~=", "@>>", "@",
];

const MOST_TOKENS: usize = 4;

/// The operator that comes next, and the number of its tokens.
pub fn peek(parser: &Parser) -> Option<(BinaryOperator, usize)> {
    let (mut text, mut found) = (String::new(), None);
    let mut end = parser.peek_token_ref().span.start;
    for count in 1..=MOST_TOKENS {
        let next = parser.peek_nth_token_ref(count - 1);
        if next.span.start != end || !is_symbol(&next.token) {
            break;
        }
        end = next.span.end;
        text += &next.token.to_string();
        if OPERATORS.contains(&text.as_str()) {
            found = Some((text.clone(), count));
        }
    }
    found.map(|(text, count)| match text.as_str() {
        DISTANCE => (BinaryOperator::LtDashGt, count),
        _ => (BinaryOperator::Custom(text), count),
    })
}

/// Rules out what usually follows an operand, so that its text need not be made.
fn is_symbol(token: &Token) -> bool {
    use Token::{Comma, EOF, LParen, Number, RParen, SingleQuotedString, Word};
    !matches!(
        token,
        Word(_) | Number(..) | SingleQuotedString(_) | Comma | LParen | RParen | EOF
    )
}
